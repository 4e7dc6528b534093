#pragma once

// Users' names and tables of them, as text for a terminal or for a page.

#include <string>
#include <string_view>

namespace ppl::detail {

/// Text with each control character spelled out, as "\n" or "\x1b".
std::string printable(std::string_view text);
/// Printable text that stays text in an element of HTML or SVG, and in a quoted attribute.
std::string escapeHtml(std::string_view text);
/// The width of UTF-8 text, counted in code points.
size_t textWidth(std::string_view text);
/// The text, with its middle left out if it is wider than `width`.
std::string abbreviate(std::string_view text, size_t width);
/// Lines of at most `width`, broken at spaces. Those after the first start with `indent`.
std::string wrap(std::string_view text, size_t width, std::string_view indent);
/// "1 chain" or "4 chains".
std::string counted(size_t count, std::string_view noun);

} // namespace ppl::detail
