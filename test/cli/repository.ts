import { execFileSync } from "node:child_process";
import { mkdirSync, realpathSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** A git repository with src/cart.ts, src/Makefile and the link lib to src, and a second worktree of it. */
export function makeRepository(scope) {
  const parent = realpathSync(scope.tempDir());
  const [root, worktree] = [join(parent, "shop"), join(parent, "feature")];
  mkdirSync(join(root, "src"), { recursive: true });
  for (const file of ["src/cart.ts", "src/Makefile"]) writeFileSync(join(root, file), "");
  symlinkSync("src", join(root, "lib"));
  const steps = [["init"], ["add", "."], ["commit", "-m", "Start"], ["worktree", "add", worktree]];
  for (const step of steps)
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.org", ...step], {
      cwd: root,
      stdio: "ignore",
    });
  return { parent, root, worktree };
}
