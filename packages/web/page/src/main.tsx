import { render } from "preact";
import { Boundary, Broken } from "./shell/boundary.js";

const root = document.getElementById("app") as HTMLElement;

// It is in the same bundle. Importing it here catches a module that fails on what it finds stored.
try {
  const { App } = await import("./shell/app.js");
  render(
    <Boundary>
      <App />
    </Boundary>,
    root,
  );
} catch (error) {
  reportError(error);
  render(<Broken error={error} retry={() => location.reload()} />, root);
}
