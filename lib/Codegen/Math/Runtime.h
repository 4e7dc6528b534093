#pragma once

// The names by which generated code calls the scalar functions of Model/Callees.cpp.

namespace ppl::codegen::math::runtime {

inline constexpr const char *cos = "ppl_cos";
inline constexpr const char *digamma = "ppl_digamma";
inline constexpr const char *lgamma = "ppl_lgamma";
inline constexpr const char *polygamma = "ppl_polygamma";
inline constexpr const char *sin = "ppl_sin";

} // namespace ppl::codegen::math::runtime
