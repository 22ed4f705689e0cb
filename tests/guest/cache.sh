# shellcheck shell=bash
# Where setup puts what boot and run use. Delete the folder to start again.
# shellcheck disable=SC2034 # for the scripts that source this
cache=$(realpath -m "${LSPMU_GUEST_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/lspmu-arm64-guest}")
# shellcheck disable=SC2034
triple=aarch64-unknown-linux-gnu
