#include "Tools.h"

int main(int argc, char **argv) { return ppl::runMain(argc, argv); }
