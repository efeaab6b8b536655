import { expect, test } from "vitest";
import { postgresUrl } from "./url.js";

const at = (host, port = 5432) => ({ host, port });

test.for([
  [
    "postgres://u:p%2F@a:1, b ,[::1]:3/db",
    { user: "u", password: "p/", hosts: [at("a", 1), at("b"), at("::1", 3)], database: "db" },
  ],
  [
    "PostgreSQL://u:S3@c,ret@a?sslmode=Require",
    { password: "S3@c,ret", hosts: [at("a")], sslMode: "require" },
  ],
  ["postgres://a/db?sslmode=require&channel_binding=require", { sslMode: "require" }],
  ["postgres://a/db?channel_binding=require", { sslMode: "verify-full" }],
  ["postgres://u@a/db?password=S3@cret", { password: "S3@cret", hosts: [at("a")] }],
  ["postgres://u:p@a/db?application_name=x@b", { password: "p", hosts: [at("a")] }],
  ["postgres:///db?host=%2Frun%2Fpostgresql&port=7", { hosts: [at("/run/postgresql", 7)], user: undefined }],
])("%s is read as libpq would", ([text, expected]) => {
  expect(postgresUrl.parse(text)).toMatchObject(expected);
});

test.for([
  ["host=a password=secret", /must be like/],
  ["postgres://u:sec/ret@a/db", /%2F/],
  ["postgres://u:100%@a/db", /%25/],
  ["postgres://a:70000/db", /must be like/],
  ["postgres://a/db?sslmode=prefer", /sslmode must be one of/],
  ["postgres://a/db?sslmode=no-verify&channel_binding=require", /channel_binding/],
  ["postgres://a/db?sslmode=disable&channel_binding=Require", /channel_binding/],
  ["postgres://a/db?sslrootcert=ca.pem", /postgres_tls_/],
])("%s is refused with its cause", ([text, cause]) => {
  expect(postgresUrl.safeParse(text).error.issues[0].message).toMatch(cause);
});
