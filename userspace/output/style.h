#pragma once

#include <string_view>

namespace whylag::output {

inline constexpr std::string_view kStyleSheet = R"(
:root { color-scheme: light dark; --ink: #1c2230; --soft: #5b6475; --paper: #fff; --rule: #eceef2; }
@media (prefers-color-scheme: dark) { :root { --ink: #e6e9ef; --soft: #9aa3b5; --paper: #14171e; --rule: #262b36; } }
body { font: 15px/1.45 system-ui, sans-serif; color: var(--ink); background: var(--paper); max-width: 1080px;
  margin: 0 auto; padding: 16px 24px 48px; overflow-wrap: anywhere; }
h1 { font-size: 14px; font-weight: 400; color: var(--soft); }
h2 { font-size: 22px; margin: 12px 0 0; }
h3 { font-size: 13px; letter-spacing: .05em; text-transform: uppercase; color: var(--soft); margin: 24px 0 6px; }
section + section { border-top: 2px solid var(--rule); margin-top: 40px; padding-top: 16px; }
p { margin: 6px 0; }
a { color: inherit; }
small { font-size: 13px; font-weight: 400; color: var(--soft); }
code { font: 13px ui-monospace, monospace; }
.verdict { border-left: 5px solid var(--state); padding: 2px 14px; margin-top: 10px; }
.verdict p:first-child { font-size: 18px; }
.state { color: var(--state); }
[data-state] { --state: #d23b3b; }
[data-state=healthy] { --state: #23915a; }
[data-state=unknown] { --state: #7b8496; }
[data-state=starved], [data-state=rebalancing] { --state: #c27a00; }
svg[role] { display: block; width: 100%; }
rect { fill: var(--colour); shape-rendering: crispEdges; }
text { font-size: 12px; fill: var(--soft); }
text.inside { fill: #10131a; }
.marker { fill: none; stroke: #8f56d6; stroke-width: 2; }
.bars { display: grid; grid-template-columns: minmax(120px, 34%) 1fr 150px; gap: 3px 12px; align-items: center;
  font-size: 14px; }
.lane { position: relative; height: 14px; background: var(--rule); }
.lane i { position: absolute; height: 100%; min-width: 1px; background: var(--colour); }
.figure { text-align: right; font-variant-numeric: tabular-nums; }
.key { display: inline-block; width: 10px; height: 10px; margin: 0 5px 0 12px; background: var(--colour); }
table { border-collapse: collapse; margin: 18px 0 0; font-size: 14px; overflow-wrap: normal; }
th, td { text-align: left; padding: 3px 18px 3px 0; border-bottom: 1px solid var(--rule); }
th { font-size: 12px; letter-spacing: .05em; color: var(--soft); }
.work { margin-bottom: 12px; }
.call { --colour: #e2574c; } .disk { --colour: #2a9d8f; } .parse { --colour: #7fd1c2; } .cpu { --colour: #f2b13c; }
.cpu_wait { --colour: #b8791a; } .lock { --colour: #d66ba0; } .gc { --colour: #8a6d52; } .sleep { --colour: #5b9bd5; }
.pipe { --colour: #7d9a2d; } .rebalance { --colour: #a97be0; } .delivery { --colour: #4f6fd0; }
.batching { --colour: #58b368; } .stopped { --colour: #a33a5b; }
.unknown { --colour: #8b93a3; } rect.idle { --colour: var(--rule); } i.idle { --colour: #c3c9d4; }
.heat { --colour: #3f63d8; }
)";

}  // namespace whylag::output
