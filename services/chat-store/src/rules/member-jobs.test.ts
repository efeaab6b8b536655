import { expect, test } from "vitest";
import { leadingJobs, withoutJob } from "./member-jobs.js";

const job = (id, member, ...prefixes) => ({ id, member, prefixes });
const idsOf = (jobs) => jobs.map(({ id }) => id);

test("of the retries of one erasure only the last is worked on, and it finishes the others", () => {
  const jobs = [
    job(1, "bob", "a/"),
    job(2, "eve", ""),
    job(3, "bob", ""),
    job(4, "bob", ""),
    job(5, "bob", "b/"),
  ];
  expect(idsOf(leadingJobs(jobs))).toEqual([2, 4, 5]);
  expect(idsOf(withoutJob(jobs, 4))).toEqual([2, 5]);
});
