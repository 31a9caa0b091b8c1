#!/bin/sh
# The kit's parts for the CPU, which need no OpenCL driver.
# shellcheck disable=SC2154 # the main script sets those variables

describe_processor() {
    heading Processor
    grep -E '^(model name|Hardware|CPU implementer|CPU part|Features|flags)' /proc/cpuinfo | sort | uniq -c
    show_files /sys/devices/system/cpu/online /sys/devices/system/cpu/cpu*/cpu_capacity \
        /sys/devices/system/cpu/cpufreq/policy*/related_cpus /sys/devices/system/cpu/cpu0/cache/index*/size
    attempt rtbench --peak
    cat work/output
}

part_cpu_cases() {
    for backend in cpu xnnpack; do
        check "Golden cases on $backend" rtconform cases --backend=$backend --timeout=300
    done
}

# From the JSON that rtbench has just printed.
json_value() { # KEY
    sed -n "s/.*\"$1\": \"\{0,1\}\([^,\"}]*\).*/\1/p" work/output | head -n 1
}

# Naming the instruction set puts simd first for every step, whatever the default routes are. It must not also take the
# dot product away.
with_simd_first() ( # COMMAND...
    export PLUMBRT_ISA="$instruction_set" PLUMBRT_DOT_PRODUCT="${PLUMBRT_DOT_PRODUCT:-1}"
    "$@"
)

# Adds a line to work/times. Only the first round shows where the steps ran.
time_way() { # WAY FLAG...
    way=$1
    shift
    if attempt rtbench "$model" --threads="$threads" --max-seconds=1 --json "$@"; then
        echo "$model $threads $way $(json_value median)" >> work/times
        printf '%-8s %14s ms' "$way" "$(json_value median)"
        [ "$round" -gt 1 ] || sed -n 's/^ *"steps": \({.*}\).*/   steps \1/p' work/output | tr -d '\n'
        echo
    else
        cat work/output
        echo "    Timing $model with --threads=$threads as $way" >> work/failures
    fi
}

# The ways take turns, so that a board that grows hot slows them all.
time_model() {
    name="$model with --threads=$threads"
    check "$name, tuning" rtbench "$model" --threads="$threads" --runs=1 --tune --cache-dir=work/cpu --plan
    check "$name, tuned, against the reference" rtcheck "$model" --threads="$threads" --cache-dir=work/cpu
    heading "$name, timing"
    round=0
    while [ $((round += 1)) -le "${ROUNDS:-3}" ]; do
        with_simd_first time_way simd
        time_way xnnpack --backend=xnnpack
        time_way default
        time_way tuned --cache-dir=work/cpu
        ! $times_half || time_way fp16 --precision=fp16
    done
}

# Each cell is the least of its rounds' medians.
tabulate_times() {
    awk '
    function cell(way) { return (row, way) in least ? sprintf("%.3f", least[row, way]) : "-" }
    function ratio(slow, fast) {
        return (row, slow) in least && (row, fast) in least ? sprintf("%.2f", least[row, slow] / least[row, fast]) : "-"
    }
    {
        row = $1 " " $2
        if (!(row in is_known))
            rows[count++] = row
        is_known[row] = 1
        if (!((row, $3) in least) || $4 + 0 < least[row, $3])
            least[row, $3] = $4 + 0
    }
    END {
        format = "%-30s %7s %9s %9s %9s %9s %9s %13s %13s %13s\n"
        print "On the CPU, in milliseconds. A ratio above 1 means that the second is faster."
        printf format, "model", "threads", "simd", "xnnpack", "default", "tuned", "fp16", "xnnpack/simd",
               "default/tuned", "default/fp16"
        for (i = 0; i < count; i++) {
            row = rows[i]
            split(row, words, " ")
            printf format, words[1], words[2], cell("simd"), cell("xnnpack"), cell("default"), cell("tuned"),
                   cell("fp16"), ratio("xnnpack", "simd"), ratio("default", "tuned"), ratio("default", "fp16")
        }
        print ""
    }' work/times
}

# Sets `instruction_set`, `thread_counts` and `has_half`.
probe_processor() {
    check "The instruction set" rtbench --peak --json || return
    instruction_set=$(json_value instruction_set)
    check "The default number of threads" rtbench models/detector.onnx --runs=1 --json || return
    thread_counts=$(printf '1\n%s\n' "$(json_value threads)" | uniq)
    heading "fp16 on the CPU"
    has_half=true
    attempt rtbench models/detector.onnx --runs=1 --precision=fp16 || has_half=false
    cat work/output
    [ "$status" -le 128 ] || echo "    fp16 on the CPU" >> work/failures
}

part_cpu_models() {
    probe_processor || return
    : > work/times
    for model in $models; do
        case $model in *int8* | *qop* | *qdq*) times_half=false ;; *) times_half=$has_half ;; esac
        check "$model on the CPU, against the reference" rtcheck "$model"
        ! $times_half || check "$model in fp16, against the reference" rtcheck "$model" --precision=fp16
        for threads in $thread_counts; do
            time_model
        done
    done
    tabulate_times >> work/summary
}
