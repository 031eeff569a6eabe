// What runs for each module and block.
#include "machine/floats.cpp"
#include "machine/grid.cpp"
#include "machine/memory.cpp"
#include "machine/ops_async.cpp"
#include "ptx/decoder.cpp"
#include "ptx/layout.cpp"
#include "ptx/parse.cpp"
#include "ptx/polls.cpp"
