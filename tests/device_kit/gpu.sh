#!/bin/sh
# The kit's parts for an OpenCL device. Each takes the tools' flags.
# shellcheck disable=SC2154 # the main script sets those variables
half='--precision=fp16 --half-arithmetic'
disabled=${PLUMBRT_OPENCL_DISABLE:-}
cached=--cache-dir=work/cache

attempt_without() { # FEATURES PROGRAM ARGUMENT...
    export PLUMBRT_OPENCL_DISABLE="$1${disabled:+,$disabled}"
    shift
    attempt "$@"
    export PLUMBRT_OPENCL_DISABLE="$disabled"
    return "$status"
}

# Finds out whether a failure comes from one of the device's optional features.
blame_features() { # PROGRAM ARGUMENT...
    [ -n "$features" ] || return
    if ! attempt_without all "$@"; then
        echo "It also fails without the optional features:"
        tail -n 20 work/output
        return
    fi
    echo "It passes without the optional features."
    for feature in $features; do
        if attempt_without "$feature" "$@"; then result=passes; else result=fails; fi
        echo "Without $feature alone, it $result."
    done
}

# Also keeps some rows of rtbench's report for the summary.
measure() { # ROWS TITLE ARGUMENT...
    rows=$1 title=$2
    shift 2
    check "$title" rtbench "$@" || return
    printf '%-56s %s\n' "$title" "$(grep -E "^($rows)  " work/output | tr -s ' \n' ' ')" >> work/summary
}

# shellcheck disable=SC2086 # lists of flags
part_models() {
    for model in $models; do
        measure latency "$model on the CPU" "$model" --max-seconds=3
        for variant in $variants; do
            for precision in --precision=fp32 --precision=fp16 "$half"; do
                case $model$precision in *int8*fp16* | *qop*fp16*) continue ;; esac
                name="$model, $variant, $(echo "${precision#*=}" | sed 's/--/with /')"
                check "$name, against the reference" rtcheck "$model" --variant="$variant" $precision $cached "$@"
                measure 'latency|launches' "$name" "$model" --variant="$variant" $precision --max-seconds=3 --profile \
                    $cached "$@"
            done
        done
    done
}

# shellcheck disable=SC2086
part_cases() {
    for variant in $variants; do
        check "Golden cases, $variant" rtconform cases --expected-failures=needs-cpu.txt --variant="$variant" \
            --timeout=300 $cached "$@"
    done
    # The example detector has near-ties, so in half only rtcheck can judge it.
    folders=$(echo cases/*/ | sed 's|cases/examples/||')
    check "Golden cases in half" rtconform $folders $half --rtol=2e-2 --atol=2e-2 \
        --expected-failures=differ-in-half.txt --timeout=300 $cached "$@"
}

part_tests() {
    while read -r suite; do
        check "Kernel tests, $suite" rttest --jobs 1 --filter "$suite/*" < /dev/null
    done < suites.txt
}

# Mesa, PoCL, Intel's and NVIDIA's drivers have caches of their own, which must be cold too.
part_startup() {
    for model in $models; do
        rm -rf work/startup
        export XDG_CACHE_HOME="$PWD/work/startup/driver" CUDA_CACHE_PATH="$PWD/work/startup/driver"
        mkdir -p "$XDG_CACHE_HOME"
        for state in cold warm; do
            measure start-up "$model with a $state cache" "$model" --runs=1 --warmup=0 \
                --cache-dir=work/startup "$@"
        done
    done
}

# The tunings get a cache of their own, so that they change no other part.
part_tuning() {
    for model in $models; do
        measure latency "$model before tuning" "$model" --max-seconds=3 --cache-dir=work/tuned "$@"
        measure 'latency|start-up' "$model with --tune" "$model" --max-seconds=3 --cache-dir=work/tuned --tune "$@"
    done
}

# Sets `features` and `variants`, or fails if there is no device.
find_devices() {
    heading Devices
    attempt rtbench --list-devices --verbose
    cat work/output
    [ "$status" -le 128 ] || echo "    Listing the OpenCL devices" >> work/failures
    grep -q '^  variant ' work/output || return
    features=$(sed -n 's/^  features  *//p' work/output | sed -E 's/(arm|ptx)-//' | tr ' ' '\n' | sort -u)
    variants=cpu
    ! grep -qE '^  variant +(desktop|mobile|adreno)' work/output || variants='mobile adreno desktop'
    variants=${VARIANTS:-$variants}
    for flag; do
        case $flag in --variant=*) variants=${flag#*=} ;; esac
    done
}

# Without a device they fail if they were asked for, and are otherwise left out.
run_gpu_parts() { # PARTS FLAG...
    gpu_parts=$1
    shift
    if ! find_devices "$@"; then
        if [ -n "${PARTS:-}" ] || [ $# -gt 0 ]; then
            echo "    Finding an OpenCL device" >> work/failures
        else
            echo "No OpenCL device was found, so nothing ran on a GPU." >> work/summary
        fi
        return
    fi

    # The tests can write a small transformer and int8 model, which the kit has no room for otherwise.
    export PLUMBRT_TEST_CASES="$PWD/work"
    check "Making two small models" rttest --jobs 1 --filter 'model_kinds/@(transformer|int8)'
    unset PLUMBRT_TEST_CASES
    models="$models $(ls work/*/model.onnx)"
    for part in $gpu_parts; do
        "part_$part" --backend=gpu --no-fallback "$@"
    done
}
