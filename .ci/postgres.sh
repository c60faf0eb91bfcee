# shellcheck shell=bash
# Source this file from bash. It starts a throwaway PostgreSQL server on a free loopback port,
# exports its URL as ENVFIDELITY_TEST_POSTGRES, and stops and removes it when the shell exits.

_postgres_programs() {
    find /usr/lib/postgresql -mindepth 3 -maxdepth 3 -name initdb 2>/dev/null | sort -V | tail -n 1 | xargs -r dirname
}

_postgres_install() {
    local sudo=()
    [ "$(id -u)" = 0 ] || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq &&
        "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends postgresql
}

# PostgreSQL refuses to run as root, so root hands over to the account that the package made.
_postgres_run() (
    cd "$_postgres_folder" || exit
    if [ "$(id -u)" = 0 ]; then
        runuser -u postgres -- "$_postgres_bin/$1" "${@:2}"
    else
        "$_postgres_bin/$1" "${@:2}"
    fi
)

_postgres_stop() {
    if [ -f "$_postgres_folder/data/postmaster.pid" ]; then
        _postgres_run pg_ctl stop --pgdata=data --mode=immediate --silent || true
    fi
    rm -rf "$_postgres_folder"
}

# Runs a command on exit, ahead of any exit trap that the caller has set.
_postgres_on_exit() {
    local command=$1
    eval "set -- $(trap -p EXIT)"
    # shellcheck disable=SC2064
    trap "$command; ${3:-}" EXIT
}

_postgres_start() {
    local port password
    _postgres_bin=$(_postgres_programs) || true
    if [ -z "$_postgres_bin" ]; then
        _postgres_install || return
        _postgres_bin=$(_postgres_programs)
    fi

    # Not under TMPDIR, which the postgres account may be unable to enter.
    _postgres_folder=$(mktemp -d /tmp/envfidelity-postgres.XXXXXX) || return
    _postgres_on_exit _postgres_stop

    port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
    password=$(python3 -c 'import secrets; print(secrets.token_hex(16))')
    echo "$password" >"$_postgres_folder/password"
    [ "$(id -u)" != 0 ] || chown -R postgres "$_postgres_folder"

    _postgres_run initdb --pgdata=data --username=tester --pwfile=password --auth=scram-sha-256 \
        --encoding=UTF8 --locale=C --no-sync >/dev/null || return
    if ! _postgres_run pg_ctl start --pgdata=data --log=log --wait --silent \
        --options="-p $port -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=off"; then
        cat "$_postgres_folder/log" >&2
        return 1
    fi
    export ENVFIDELITY_TEST_POSTGRES="postgresql://tester:$password@127.0.0.1:$port/postgres"
}

_postgres_start
