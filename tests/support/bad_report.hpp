#pragma once

#include <shardring/migration/bad_report.hpp>
#include <stdexcept>

namespace test {

/// The report that a migrator's call throws.
template <class Call>
shardring::ClusterReport bad_report_of(const Call& call) {
    try {
        call();
    } catch (const shardring::BadReport& error) {
        return error.report();
    }
    throw std::logic_error("the call found nothing wrong");
}

}  // namespace test
