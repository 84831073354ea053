# What scripts/check-kernels runs on each kernel, in BusyBox's shell.
# shellcheck shell=dash
set -eu
uname -r
clients=300

# These need what the guest lacks: unshare and tc.
CI=1 runtime-tests sockets:: --test-threads 1 --skip too_narrow --skip short_device_queue | tee tests.log
grep -q 'a_burst_of_thousands_is_drained_without_a_nap ... ok' tests.log
grep -q '^test result: ok' tests.log

metric() {
    awk -v name="^headwater_$1" '$1 ~ name { sum += $2; found = 1 } END { print found ? sum : "null" }' metrics
}

for io in uring mmsg; do
    headwater -io $io -ip 127.0.0.1 -tickrate 10 -cpus 0 -shards 1 -metrics 9100 >server.log &
    server=$!
    until grep -q '^Listening on' server.log; do
        kill -0 $server
        sleep 0.2
    done
    # An exit status of 4 says that the generator was late, which it may well be here.
    loadgen run --clients $clients --join-rate 100 --duration 10s --cpus 1 --json report.json \
        >loadgen.log 2>&1 || [ $? = 4 ] || cat loadgen.log
    wget -q -O metrics http://127.0.0.1:9100/metrics
    kill $server
    wait $server

    # shellcheck disable=SC2016 # jq's variables
    jq -c --arg io $io --argjson run "$(metric commands_total)" \
        --argjson skipped "$(metric commands_skipped_total)" \
        --argjson dropped "$(metric 'datagrams_dropped_total.reason="(kernel|shard_busy|connection_rate)')" \
        '{$io, joined: .clients.joined, lost: .clients.lost, packets_lost: .up.loss, $run, $skipped, $dropped}' \
        report.json | tee counts.json
    jq -e ".joined == $clients and .run > 50 * $clients and [.lost, .packets_lost, .skipped, .dropped] == [0, 0, 0, 0]" \
        counts.json >/dev/null
done
