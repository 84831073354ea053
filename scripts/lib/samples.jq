# Reads the record that harness.sh keeps of a server's metrics.

# The record's text as a list of objects: the time in `ms`, and each series without its prefix.
def samples:
  ("\n" + .) / "\n@" | .[1:] | map(
    (. / "\n" | map(select(. != ""))) as $lines
    | {ms: ($lines[0] | tonumber)}
      + ($lines[1:] | map(ltrimstr("headwater_") / " " | {key: .[0], value: (.[1] | tonumber)})
         | from_entries));

# The samples that were taken while a run of loadgen was measuring.
def during($report):
  map(select(.ms >= $report.window.start_unix_ms and .ms <= $report.window.end_unix_ms))
  | if length < 2 then error("the run was too short to sample") else . end;

# One sample's values of a metric, for the series whose labels contain `$labels`.
def series($name; $labels):
  [to_entries[] | select((.key / "{")[0] == $name and (.key | contains($labels))) | .value]
  | if length == 0 then error("the server has no metric \($name)") else . end;
def total($name; $labels): series($name; $labels) | add;
def total($name): total($name; "");

# How much a counter grew over a list of samples.
def growth($name; $labels): (last | total($name; $labels)) - (first | total($name; $labels));
def growth($name): growth($name; "");

def elapsed: growth("uptime_seconds");
def ticks: growth("tick_duration_seconds_count"; "shard=\"0\"");
def resident_mib: total("process_resident_memory_bytes") / 1048576;

def over($divisor): if $divisor > 0 then . / $divisor else null end;
def rounded($places): if . == null then "-" else pow(10; $places) as $unit | . * $unit | round / $unit end;
def percent: "\(if . == null then null else . * 100 end | rounded(1))%";
def check($ok; $text): {ok: $ok, text: $text};
