export * from "@postroom/client";
