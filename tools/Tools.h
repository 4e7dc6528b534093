#pragma once

// The main functions of the tools, which the Python package holds too.

namespace ppl {

int optMain(int argc, char **argv);
int runMain(int argc, char **argv);

} // namespace ppl
