/** The conf rows that say how to reach the brokers. conf/defaults/server.conf explains each. */
export interface BrokerConf {
  readonly nats_url: readonly URL[];
  readonly nats_replicas: number;
  readonly nats_user: string;
  readonly nats_password: string;
  readonly nats_token: string;
  readonly nats_creds_file: string;
  readonly nats_tls_ca: string;
  readonly nats_tls_cert: string;
  readonly nats_tls_key: string;
  readonly nats_tls_handshake_first: boolean;
  readonly nats_jetstream_domain: string;
  readonly nats_inbox_prefix: string;
  readonly nats_timeout_ms: number;
  readonly nats_retry_ms: number;
  readonly nats_probe_ms: number;
}
