#pragma once

#include <string_view>

namespace ppl::detail {

/// The style sheet of a report. The chains' colours are Okabe and Ito's, which the colour-blind can
/// tell apart, less their vermilion: red is for divergences.
constexpr std::string_view reportStyle = R"(
:root { color-scheme: light dark; --ink: #1d2430; --soft: #5d6675; --line: #e3e6eb; --page: #f5f6f8;
  --card: #fff; --bad: #c9202e; --warn: #fff6e0; --good: #e8f6ee }
@media (prefers-color-scheme: dark) { :root { --ink: #e4e7ec; --soft: #9aa3b2; --line: #313846;
  --page: #14181f; --card: #1c212b; --bad: #ff6670; --warn: #352c14; --good: #16301f } }
.c0 { --c: #1f7fc0 } .c1 { --c: #e69f00 } .c2 { --c: #009e73 } .c3 { --c: #cc79a7 }
.c4 { --c: #56b4e9 } .c5 { --c: #b5a900 } .c6 { --c: #7d62c9 } .c7 { --c: #808080 }
.mark { --c: var(--bad) }
body { margin: 0 auto; max-width: 1100px; padding: 28px 20px 48px; background: var(--page);
  color: var(--ink); font: 15px/1.5 system-ui, sans-serif }
h1 { margin: 0; font-size: 28px } h2 { margin: 34px 0 4px; font-size: 19px }
h1, h3, .warning { overflow-wrap: anywhere }
h3 { margin: 0 0 4px; font-size: 15px } h3 small { margin-left: 12px; font-size: 13px }
p { margin: 0 0 10px } p, small, th { color: var(--soft); font-weight: 400 }
.warning, .fine { margin: 10px 0; padding: 10px 14px; border-radius: 6px; color: var(--ink) }
.warning { background: var(--warn); border-left: 4px solid #e69f00 }
.fine { background: var(--good); border-left: 4px solid #009e73 }
.card { margin: 10px 0; padding: 12px 16px; background: var(--card); border: 1px solid var(--line);
  border-radius: 8px; overflow-x: auto; break-inside: avoid }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: 3px 10px; text-align: right; white-space: pre }
td { border-top: 1px solid var(--line) } td:first-child { font-weight: 600 }
tr > :first-child { text-align: left }
.suspect { color: var(--bad); font-weight: 700 }
.key { margin-right: 14px; white-space: nowrap }
.key::before { content: ""; display: inline-block; width: 10px; height: 10px; margin-right: 5px;
  border-radius: 50%; background: var(--c) }
.three, .two, .many, .pairs { display: grid; gap: 10px; align-items: center }
.three { grid-template-columns: 480fr 300fr 260fr } .two { grid-template-columns: 1fr 1fr }
.many { grid-template-columns: repeat(auto-fill, minmax(230px, 1fr)) }
.pairs { grid-template-columns: repeat(3, 1fr) }
@media (max-width: 700px) { .three, .two, .pairs { grid-template-columns: 1fr } }
svg { display: block; width: 100% } text { fill: var(--soft); font-size: 10.5px }
.title { fill: var(--ink); font-size: 12px; text-anchor: middle }
path { fill: none; stroke: var(--c); stroke-linejoin: round }
.grid { stroke: var(--line); stroke-width: .7 } .axis { stroke: var(--soft); stroke-width: .7 }
.trace { stroke-width: .8; opacity: .7 } .faint { opacity: .3 } .curve { stroke-width: 1.6 }
.area { fill: var(--c); fill-opacity: .25; stroke-width: 1.4 } .bar { fill: var(--c); stroke: none }
.even { stroke: var(--ink); stroke-width: .7; stroke-dasharray: 3 3 }
.rug { stroke: var(--bad); stroke-width: 1.5 }
.dots { stroke-width: 2.4; stroke-linecap: round; opacity: .5 }
.divergent { stroke: var(--bad); stroke-width: 4.5; stroke-linecap: round }
)";

} // namespace ppl::detail
