#pragma once

#include <cstddef>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "shardring/migration/postgres/schema.hpp"

namespace shardring::detail::sql {

/// `show(item)` for each item that gives text, with `separator` between.
template <class Item, std::invocable<const Item&> Show>
[[nodiscard]] std::string joined(const std::vector<Item>& items, const Show& show,
                                 const char* separator = ", ") {
    std::string text;
    for (const Item& item : items) {
        if (const std::string& shown = show(item); !shown.empty())
            text += (text.empty() ? "" : separator) + shown;
    }
    return text;
}

/// That the record `child` refers to the record `parent`.
[[nodiscard]] inline std::string refers(const ForeignKey& key, const std::string& child,
                                        const std::string& parent) {
    return joined(
        key.columns,
        [&](const ForeignKey::Pair& pair) {
            return concat(parent, ".", pair.parent, " ", pair.equals, " ", child, ".", pair.child);
        },
        " AND ");
}

/// The way from a record of a table to its tenant.
struct Tenancy {
    Tenancy(const Schema& schema, std::size_t table, const std::string& record) {
        follow(schema, table, record);
        if (ends_.size() == 1) {
            value = ends_[0].first;
            type = ends_[0].second;
        } else {
            value =
                concat("coalesce(",
                       joined(ends_, [](const auto& end) { return end.first + "::text"; }), ")");
        }
    }

    /// The tenant as text, where the joins cannot stand.
    [[nodiscard]] std::string scalar() const {
        return joins.empty() ? value + "::text"
                             : concat("(SELECT ", value, "::text FROM (SELECT) AS one", joins, ")");
    }

    /// They follow the record's table in a FROM clause.
    std::string joins;
    std::string value;
    std::string type = "text";
    /// The tables that it passes, each with the name of its record.
    std::vector<std::pair<std::size_t, std::string>> ancestors;
    /// The listed tables in which it ends.
    std::set<std::size_t> roots;

private:
    void follow(const Schema& schema, std::size_t table, const std::string& record) {
        const TableShape& shape = schema.tables[table];
        if (shape.owners.empty()) {
            ends_.emplace_back(concat(record, ".", shape.tenant.name), shape.tenant.type);
            roots.insert(table);
        }
        for (const std::size_t owner : shape.owners) {
            const ForeignKey& key = schema.foreign_keys[owner];
            const std::string parent = concat(record, "_", owner);
            joins +=
                concat(" LEFT JOIN ", key.parent, " ", parent, " ON ", refers(key, record, parent));
            ancestors.emplace_back(key.parent_table, parent);
            follow(schema, key.parent_table, parent);
        }
    }

    /// Each a tenant column and its type.
    std::vector<std::pair<std::string, std::string>> ends_;
};

/// Of the record `t`, for each table.
[[nodiscard]] inline std::vector<Tenancy> tenancies(const Schema& schema) {
    std::vector<Tenancy> all;
    for (std::size_t i = 0; i < schema.tables.size(); ++i) all.emplace_back(schema, i, "t");
    return all;
}

}  // namespace shardring::detail::sql
