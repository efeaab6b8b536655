// The welcome's commands, for bash and zsh.

import type { Access } from "@postroom/web/protocol/sessions";

const DEFAULT_ADDRESS = "127.0.0.1:50052";

/** `postroom board <words>`, with the flags that this board and session need. */
export function boardCommand(words: string, session: string, { address, tls, caFile }: Access): string {
  const flags = [
    session !== "default" && flag("session", session),
    address !== DEFAULT_ADDRESS && flag("address", address),
    tls && (caFile ? flag("tls-ca", caFile) : "--tls"),
  ];
  return [`npx postroom board ${words}`, ...flags.filter(Boolean)].join(" \\\n  ");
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
