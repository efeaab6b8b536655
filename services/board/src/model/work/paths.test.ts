import { expect, test } from "vitest";
import { covers, isInProject, normalPath, outermost, pathKey } from "./paths.js";

test.for([
  "./src/café.ts",
  "src//café.ts",
  "src/lib/../café.ts",
  "src\\café.ts",
  "src/café.ts/",
  "SRC/Café.ts",
  "src/cafe\u0301.ts",
  "/home/shop/src/café.ts",
  "/home/shop/../shop/src/café.ts",
])("%s is another spelling of src/café.ts", (spelling) => {
  expect(pathKey("p", normalPath("/home/shop", spelling))).toBe(pathKey("p", "src/café.ts"));
});

test.for(["../x", "a/../../x", "/home/shop2/x", "/etc/passwd", "C:\\x", ".."])(
  "%s is outside the project",
  (path) => {
    expect(isInProject(normalPath("/home/shop", path))).toBe(false);
  },
);

test("a folder covers what is under it, and not a neighbour with a longer name", () => {
  expect(["src", "src/a/b.ts", "src2", "sr"].map((path) => covers("src", path))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(outermost(["src/a.ts", "b", "SRC", "src2/a.ts", "B"])).toEqual(["SRC", "b", "src2/a.ts"]);
  expect(outermost(["a", normalPath("/home/shop", "/home/shop/")])).toEqual(["."]);
});

test("no project's name and path spell another's", () => {
  expect(pathKey("a", "B/C")).not.toBe(pathKey("a/B", "C"));
});
