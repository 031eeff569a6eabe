# shellcheck shell=bash
# Sourced by the tests that run `accy`, whose path is their argument. They work in an empty folder, and go on
# after a failure.
set -u
shopt -s lastpipe

ACCY=$(realpath "$1")
DEVICE=${ACCY_TEST_DEVICE:-oracle}
FOLDER=$(mktemp -d)
export XDG_CACHE_HOME=$FOLDER/cache # no tuning table
mkdir "$FOLDER/work"
cd "$FOLDER/work" || exit 1
checks=0 failures=0

finish() {
    local status=$?
    rm -rf "$FOLDER"
    [ "$status" = 77 ] || echo "$checks checks, $failures failed"
    exit $((failures ? 1 : status))
}
trap finish EXIT

accy() {
    "$ACCY" "$@" --device "$DEVICE"
}

# outcome STATUS OUTPUT MESSAGE COMMAND...: OUTPUT has '/' between lines, or is a pattern with '*'. MESSAGE is part
# of standard error; if it is empty, so must that be.
outcome() {
    local status=$1 output=$2 message=$3 got_status=0 got_output got_message
    shift 3
    "$@" >"$FOLDER/out" 2>"$FOLDER/err" || got_status=$?
    got_output=$(<"$FOLDER/out") got_message=$(<"$FOLDER/err")
    checks=$((checks + 1))
    # shellcheck disable=SC2053 # The output may be a pattern.
    if [[ $got_status != "$status" || ${got_output//$'\n'//} != $output || $got_message != *"$message"* ||
        (-z $message && -n $got_message) ]]; then
        failures=$((failures + 1))
        echo "FAILED line ${BASH_LINENO[-2]}: $*"
        echo "  wanted status $status, output '$output', message '$message'"
        echo "  got    status $got_status, output '${got_output//$'\n'//}', message '$got_message'"
    fi
}

gives() { outcome 0 "$1" '' "${@:2}"; }
warns() { outcome 0 "$@"; }
fails() { outcome 1 '' "$@"; }
misused() { outcome 2 '' "$@"; }

# npy DESCR SHAPE DATA [FORTRAN_ORDER [VERSION]]: writes a .npy file, whose data are given as printf's escapes.
npy() {
    local header="{'descr': '$1', 'fortran_order': ${4:-False}, 'shape': ($2), }" version=${5:-1} length
    printf -v length '\\x%02x\\x00' $((${#header} + 1))
    [ "$version" = 1 ] || length+='\x00\x00'
    printf '%b%s\n%b' "\\x93NUMPY\\x0$version\\x00$length" "$header" "$3"
}

# shown FILE: its values as text, in their order.
shown() {
    "$ACCY" sort "$1" --bits 0:0 --device oracle
}

# on TEXT COMMAND [OPTION...]: runs the command on a file with that text, which has printf's escapes.
on() {
    printf '%b' "$1" >input
    accy "$2" input "${@:3}"
}

# values TEXT [OPTION...]: the numbers that are read from the text, in their order, and then any nulls.
values() {
    on "$1" sort --bits 0:0 "${@:2}"
}
