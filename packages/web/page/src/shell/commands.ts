// The commands that an empty screen offers, for bash and zsh.

import type { Access } from "@postroom/web/protocol/sessions";

const DEFAULT_ADDRESSES = { board: "127.0.0.1:50052", chat: "127.0.0.1:50051" };

/** `postroom <service> <words>`, with the flags that this service and session need. */
export function commandOf(
  service: "board" | "chat",
  words: string,
  { address, tls, caFile }: Access,
  session = "default",
): string {
  const flags = [
    session !== "default" && flag("session", session),
    address !== DEFAULT_ADDRESSES[service] && flag("address", address),
    tls && (caFile ? flag("tls-ca", caFile) : "--tls"),
  ];
  return [`npx postroom ${service} ${words}`, ...flags.filter(Boolean)].join(" \\\n  ");
}

/** Asks for what is the person's own, which keeps a token off the screen and out of the shell's history. */
export function credentialsCommand({ token, clientCertificate }: Access): string {
  return [
    ...(clientCertificate
      ? [ask("Certificate file", "-r", "POSTROOM_TLS_CERT"), ask("Key file", "-r", "POSTROOM_TLS_KEY")]
      : []),
    ...(token ? [ask("Token", "-rs", "POSTROOM_TOKEN")] : []),
  ].join(" &&\n");
}

function ask(label: string, options: string, variable: string): string {
  return `printf '${label}: ' && read ${options} ${variable} &&\n  export ${variable}`;
}

function flag(name: string, value: string): string {
  const word = /^[\w@%+:,./-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`;
  return `--${name}${value.startsWith("-") ? "=" : " "}${word}`;
}
