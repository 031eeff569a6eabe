#include "case.h"

std::vector<Rival> rivals() {
    return {};
}

std::string rivals_version() {
    return "none";
}
