#pragma once

#include "../arguments.hpp"

namespace tool {

/// Balance and memory for each of `given.vnode_counts`.
void print_vnode_choices(const Arguments& given);

}  // namespace tool
