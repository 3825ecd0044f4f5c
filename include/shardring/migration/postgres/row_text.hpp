#pragma once

#include <concepts>
#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "shardring/migration/postgres/schema.hpp"
#include "shardring/migration/row.hpp"
#include "shardring/util/parse.hpp"

// A row's value is its record as text, with the columns ordered by name. Its key is
// "table:length:", followed by its tenant and an array of its primary key.
namespace shardring::detail::sql {

struct RowKey {
    std::size_t table;
    std::string_view tenant;
    std::string_view primary;
};

[[nodiscard]] inline std::string join_key(std::size_t table, std::string_view tenant,
                                          std::string_view primary) {
    // Without `concat`, since it runs for each row.
    std::string key = std::to_string(table);
    key.reserve(8 + tenant.size() + primary.size());
    key.append(":")
        .append(std::to_string(tenant.size()))
        .append(":")
        .append(tenant)
        .append(primary);
    return key;
}

/// One by which to ask a `Selection` about a tenant.
[[nodiscard]] inline std::string any_key_of(std::string_view tenant) {
    return join_key(0, tenant, "");
}

[[nodiscard]] inline RowKey split_key(std::string_view key) {
    const std::size_t first = key.find(':');
    const std::size_t second = key.find(':', first + 1);
    const auto table = parse_integer<std::size_t>(key.substr(0, first));
    const auto length = parse_integer<std::size_t>(key.substr(first + 1, second - first - 1));
    if (!table || !length || second == std::string_view::npos || *length > key.size() - second - 1)
        fail(ErrorCode::bad_argument, quote(key), " is not the key of a PostgreSQL row");
    return {*table, key.substr(second + 1, *length), key.substr(second + 1 + *length)};
}

/// A parameter of type text[].
class TextArray {
public:
    void add(std::string_view item) {
        text_ += count_++ == 0 ? "\"" : ",\"";
        for (const char byte : item) {
            if (byte == '"' || byte == '\\') text_ += '\\';
            text_ += byte;
        }
        text_ += '"';
    }

    [[nodiscard]] std::size_t size() const { return count_; }
    [[nodiscard]] std::string text() const { return text_ + "}"; }

private:
    std::string text_ = "{";
    std::size_t count_ = 0;
};

/// Of the rows that pass the test. Only listed tables count, since each tenant has a row in one.
template <std::predicate<const Row&> Test>
[[nodiscard]] TextArray tenants_of(const Schema& schema, std::span<const Row> rows,
                                   const Test& test) {
    TextArray tenants;
    std::set<std::string_view> seen;
    for (const Row& row : rows) {
        const RowKey key = split_key(row.key);
        if (schema.tables.at(key.table).owners.empty() && seen.insert(key.tenant).second &&
            test(row))
            tenants.add(key.tenant);
    }
    return tenants;
}

/// The fields of a value, in the order of `table.columns`. One that is NULL is empty.
inline void split_value(const TableShape& table, std::string_view value,
                        std::vector<std::string_view>& fields) {
    fields.clear();
    bool quoted = false;
    for (std::size_t start = 1, at = 1; at < value.size(); ++at) {
        quoted = quoted != (value[at] == '"');  // one within a field is doubled
        if (quoted || (value[at] != ',' && at + 1 < value.size())) continue;
        fields.push_back(value.substr(start, at - start));
        start = at + 1;
    }
    if (fields.size() != table.columns.size())
        fail(ErrorCode::schema_mismatch, "a row of ", printable(table.name), " has ", fields.size(),
             " columns on its source, and ", table.columns.size(), " here");
}

[[nodiscard]] inline std::string unquoted(std::string_view field) {
    if (!field.starts_with('"')) return std::string(field);
    std::string text;
    for (std::size_t at = 1; at + 1 < field.size(); ++at) {
        text += field[at];
        if (field[at] == '"' || field[at] == '\\') ++at;
    }
    return text;
}

/// Appends a field as COPY reads it. Only a quoted one can hold what needs escaping.
inline void append_for_copy(std::string& line, std::string_view field) {
    if (!field.starts_with('"')) {
        line += field.empty() ? "\\N" : field;
        return;
    }
    for (const char byte : unquoted(field)) {
        if (byte == '\\' || byte == '\t' || byte == '\n' || byte == '\r') line += '\\';
        line += byte == '\n' ? 'n' : (byte == '\r' ? 'r' : byte);
    }
}

/// A value as the table's own type reads it.
[[nodiscard]] inline std::string in_own_order(const TableShape& table, std::string_view value) {
    std::vector<std::string_view> by_name;
    split_value(table, value, by_name);
    std::vector<std::string_view> fields(by_name.size());
    for (std::size_t i = 0; i < fields.size(); ++i) fields[table.columns[i].place] = by_name[i];
    std::string record;
    for (const std::string_view text : fields)
        record.append(record.empty() ? "(" : ",").append(text);
    return record += ')';
}

}  // namespace shardring::detail::sql
