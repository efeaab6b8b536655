import { BlockList, isIP } from "node:net";
import { unescape as percentDecode } from "node:querystring";

/** An HTTP proxy that a connection is tunnelled through. */
export interface HttpProxy {
  /** The environment variable that names it. */
  readonly variable: string;
  readonly address: string;
  /** `user:password`, or empty. */
  readonly login: string;
}

type Env = Readonly<Record<string, string | undefined>>;

/** The variables that every gRPC client reads, in their order of precedence. */
const PROXY_VARIABLES = ["grpc_proxy", "https_proxy", "http_proxy"];
/** These mean this machine, which a proxy would take for itself. A dial to 0.0.0.0 or :: stays here too. */
const THIS_MACHINE = "localhost localhost.localdomain ip6-localhost ip6-loopback 127.0.0.0/8 ::1 0.0.0.0 ::";

/**
 * The proxy that the environment sets for `host:port`, if any. Only an http:// proxy can be used. grpc-js and
 * proxy-from-env would both send loopback to it, and the second knows no subnets.
 */
export function proxyFor(address: string, env: Env): HttpProxy | undefined {
  const variable = PROXY_VARIABLES.find((name) => env[name]);
  if (!variable) return undefined;
  const url = URL.parse(env[variable] ?? "");
  if (url?.protocol !== "http:") return undefined;
  const direct = `${THIS_MACHINE} ${env.no_grpc_proxy || env.no_proxy || env.NO_PROXY || ""}`;
  if (direct.split(/[\s,]+/).some((entry) => covers(entry, address))) return undefined;
  const login = percentDecode(url.password ? `${url.username}:${url.password}` : url.username);
  return { variable, address: `${url.hostname}:${url.port || 80}`, login };
}

/** An entry is `*`, a domain with its subdomains, an IP address or a subnet. It may name one port. */
function covers(entry: string, address: string): boolean {
  if (entry === "*") return true;
  const [host, port] = splitPort(address);
  const [pattern, onlyPort = port] = splitPort(entry);
  if (onlyPort !== port) return false;
  const name = canonical(host);
  const [base = "", bits] = pattern.replace(/[[\]]/g, "").split("/");
  if (isIP(base)) return inSubnet(name, base, bits);
  const domain = base.toLowerCase().replace(/^\*?\.|\.$/g, "");
  return name === domain || name.endsWith(`.${domain}`);
}

function splitPort(text: string): [host: string, port?: number] {
  const [, host, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(text) ?? [];
  return host ? [host, Number(port)] : [text];
}

/** One spelling for a host: URLs read `LOCALHOST`, `127.1` and `0x7f000001` as resolvers do. */
function canonical(host: string): string {
  return (URL.parse(`http://${host}`)?.hostname ?? host).replace(/[[\]]|\.$/g, "");
}

function inSubnet(ip: string, base: string, bits: string | undefined): boolean {
  const familyOf = (text: string): "ipv4" | "ipv6" => (isIP(text) === 6 ? "ipv6" : "ipv4");
  const bitsMax = isIP(base) === 6 ? 128 : 32;
  if (!isIP(ip) || (bits !== undefined && !(/^\d+$/.test(bits) && Number(bits) <= bitsMax))) return false;
  const subnet = new BlockList();
  subnet.addSubnet(base, Number(bits ?? bitsMax), familyOf(base));
  return subnet.check(ip, familyOf(ip));
}
