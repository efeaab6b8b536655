export { Health } from "./gen/health/v1/health_pb.js";
