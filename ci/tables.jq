# What ci/figures keeps of a result, and the tables that it writes from that.

# In a scorecard, only the streams that ask as pods do lose time.
def kept_run($scores):
  . as $run
  | ($scores | map(select(.scenario == $run.scenario and .topology == $run.variant)) | first) as $score
  | {
    scenario, variant, variantSummary, verdict,
    rating: $score.rating,
    versions: (.versions | {kubernetes, coredns}),
    lost: ([.streams[] | select(.judged)] | {
      unit: "ms", measured: ($score.lostMs // (map(.lostMs) | max)), open: any(.lostAtMostMs == null)
    }),
    slo: (.slo | map({key: .id, value: {kind, unit, verdict, measured, open: (.atMost == null)}}) | from_entries),
    clients: [.streams[] | select(.judged | not) | {client, outcomes, longestWaitMs}],
    diagnoses: [$run.diagnoses[.streams[].disruptions[].diagnosis] | {hop, cause}]
  };

# One value for each run, or one for a whole exploration.
def kept:
  if has("findings") then {
    topology, seed, elapsedMs, trials, versions: (.versions | {kubernetes, coredns}),
    findings: (.findings | map({name, description, lostMs})),
    held: (.held | map(.mishaps | length)),
    notTried: (.notTried | {singles, pairs, triples} | map_values(length))
  } else
    [.scorecards[]? | {topology} + .scenarios[]] as $scores | .runs[] | kept_run($scores)
  end;

def time:
  if . < 999.5 then "\(round) ms"
  elif . < 9950 then (. / 100 | round) as $tenths | "\($tenths / 10 | floor).\($tenths % 10) s"
  else "\(. / 1000 | round) s" end;

def amount:
  if .measured == null then ""
  elif .measured == 0 and (.open | not) then (if .kind == "maxRecovery" then "at once" else "none" end)
  else (if .open then "over " else "" end) + (.unit as $unit | .measured | if $unit == "ms" then time else tostring end) end;

def row: "| \(join(" | ")) |";

def table($head; rows):
  [rows | row] as $rows
  | if $rows == [] then error("there is no result for the table \($head | row)") else . end
  | [($head | row), "|\($head | map("---|") | add)"] + $rows | join("\n");

# $slo has a heading for each SLO that gets a column.
def variants($scenario; $names; $slo):
  def run($name):
    first(.[] | select(.scenario == $scenario and .variant == $name)) // error("there is no run of \($scenario)/\($name)");
  def if_several(cells): if $names | length > 1 then cells else empty end;
  [run($names[])] as $runs
  | (($slo | keys) - [$runs[].slo | keys[]] | map(error("\($scenario) has no SLO \(.)"))) as $_
  | table(
    [if_several("Variant", "What differs"), "Verdict", "Lost time", $slo[]];
    $runs[] | [
      if_several("`\(.variant)`", (.variantSummary | rtrimstr("."))),
      .verdict, (.lost | amount), (.slo[$slo | keys_unsorted[]] | amount)
    ]
  );

def scorecard($candidates):
  def cells:
    if .verdict == "skipped" then "does not apply", ""
    else (if .rating == "fails" then "**fails**" else .rating end), (.lost | amount) end;
  table(
    ["Scenario", ($candidates[] | "`\(.)`", "Lost time")];
    group_by(.scenario)[] | select(any(.verdict != "skipped"))
    | ["`\(.[0].scenario)`", ($candidates[] as $name | .[] | select(.variant == $name) | cells)]
  );

# $events says what happened in each variant.
def clients($events):
  def total(outcomes): map(.outcomes | outcomes // 0) | add;
  table(
    ["What happened", "Client", "Look-ups", "Failed", "Slower than 1 s", "Worst wait"];
    ($events | keys_unsorted[]) as $variant
    | .[] | select(.variant == $variant) | .clients | group_by(.client) | to_entries[] | .key as $place | .value
    | [
      (if $place == 0 then $events[$variant] else "" end), "`\(.[0].client)`",
      (total(add), total(del(.ok, .slow) | add), total(.slow) | tostring), (map(.longestWaitMs) | max | time)
    ]
  );

def diagnoses:
  [.[].diagnoses[]] as $all
  | "In those \(length) runs, \($all | map(select(.hop and .cause != "notFound")) | length) of \($all | length) disruptions get both their hop and their cause.";

def versions:
  map(.versions | select(.kubernetes)) | unique
  | map("Kubernetes \(.kubernetes | ltrimstr("v")) and CoreDNS \(.coredns)") | "The clusters had \(join(", or ")).";

def exploration:
  def held($size): .held | map(select(. == $size)) | length;
  [
    "With the seed \(.seed), \(.trials) trials ran in \(.elapsedMs / 60000 | round) minutes. "
      + "\(held(1)) single mishaps and \(held(2)) pairs held.",
    "Not tried for lack of time: \(.notTried.singles) single mishaps, \(.notTried.pairs) pairs and \(.notTried.triples) triples.",
    "",
    table(["Finding", "What happens, once it is shrunk", "Lost time"]; .findings[] | ["`\(.name)`", .description, (.lostMs | time)])
  ] | join("\n");

# The input has the stored results by their names.
def figure($asked):
  if $asked.variants then .catalogue | variants($asked.scenario; $asked.variants; $asked.slo // {})
  elif $asked.scorecard then .scorecard | scorecard($asked.scorecard)
  elif $asked.clients then .clients | clients($asked.clients)
  elif $asked.diagnoses then .[$asked.diagnoses] | diagnoses
  elif $asked.versions then .[$asked.versions] | versions
  elif $asked.exploration then .[$asked.exploration][0] | exploration
  else error("there is no such figure as \($asked)") end;

def fill($page):
  . as $results
  | "\n<!-- measured: " as $start | "<!-- end -->" as $stop
  | $page | split($start)
  | .[1:] |= map(
    split(" -->\n")[0] as $asked
    | "\($asked) -->\n\($results | figure($asked | fromjson))\n\($stop)\(split($stop)[1:] | join($stop))"
  )
  | join($start);
