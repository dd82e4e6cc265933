#!/usr/bin/env bash
# Starts Debian's PostgreSQL on loopback, with TLS and passwords, and runs the store's suite and the
# replica tests against it. Given a command, it runs that in their place.
set -euo pipefail
cd "$(dirname "$0")/../.."
source .ci/tools.sh

debian postgresql openssl
PATH=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -1):$PATH
folder=$(mktemp -d)
port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')

# certificate NAME OPTION…
certificate() {
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj "/CN=$1" \
    -keyout "$folder/$1.key" -out "$folder/$1.crt" "${@:2}" 2>/dev/null
}
signed=(-CA "$folder/root.crt" -CAkey "$folder/root.key" -addext basicConstraints=CA:FALSE)
certificate root
certificate stranger
certificate localhost "${signed[@]}" -addext subjectAltName=DNS:localhost
certificate certified "${signed[@]}"
echo 'p@ss word' >"$folder/password"

# The server refuses to run as root.
as_owner=(env --chdir "$folder")
if [ "$(id -u)" = 0 ]; then
  chown -R postgres "$folder"
  as_owner+=(runuser -u postgres --)
fi
"${as_owner[@]}" initdb --pgdata data --username postgres --pwfile password --auth scram-sha-256 --encoding UTF8 --no-sync >/dev/null
cat >>"$folder/data/postgresql.conf" <<CONF
listen_addresses = '127.0.0.1'
port = $port
unix_socket_directories = ''
max_connections = 200
fsync = off
ssl = on
ssl_cert_file = '$folder/localhost.crt'
ssl_key_file = '$folder/localhost.key'
ssl_ca_file = '$folder/root.crt'
CONF
cat >"$folder/data/pg_hba.conf" <<CONF
hostssl all certified 127.0.0.1/32 cert
hostssl all all 127.0.0.1/32 scram-sha-256
CONF

control=("${as_owner[@]}" pg_ctl --pgdata data --log log --silent)
trap '"${control[@]}" stop --mode immediate; rm -rf "$folder"' EXIT
"${control[@]}" start

export TOOLSIGHT_TEST_POSTGRES="postgres://postgres:p%40ss%20word@localhost:$port/postgres?connect_timeout=30&sslmode=verify-full&sslrootcert=$folder/root.crt"
export TOOLSIGHT_TEST_CERTIFICATES=$folder
export TOOLSIGHT_TEST_PG_CTL="${control[*]@Q}"

if [ $# -gt 0 ]; then
  "$@"
else
  cargo test --test toolsight store::
  python3 tests/postgres/test_replicas.py
fi
