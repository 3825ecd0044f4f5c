#include "check.hpp"

void test::report_outcome(const std::string& outcome, const char* file, int line) {
    INFO(file << ":" << line << ": " << outcome);
    CHECK(outcome.empty());
}
