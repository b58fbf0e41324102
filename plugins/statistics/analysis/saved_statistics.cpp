#include "saved_statistics.hpp"

#include <cstring>
#include <iomanip>
#include <optional>
#include <sstream>

#include "saved_memory.hpp"

namespace keel::statistics {
namespace {

using saved::Head;
using saved::RecordType;
using State = SavedStatistics::State;
using Summary = saved::Summary<uint64_t>;
using Label = saved::Label<uint64_t>;
using Totals = saved::Totals<uint64_t>;
using Buckets = saved::Buckets<uint64_t>;

bool read_row(std::istream& in, SavedRow& row) {
    if (!(in >> std::quoted(row.kind) >> std::quoted(row.name) >> row.code >> row.first_ns >>
          row.count >> row.total_ns >> row.min_ns >> row.max_ns))
        return false;
    while (in.peek() == ' ') {
        uint32_t bucket = 0;
        if (!(in >> bucket) || bucket >= saved::bucket_count || !(in >> row.buckets[bucket]))
            return false;
    }
    return in.get() == '\n';
}

/// Nothing if `bytes` is too short for one.
template <class Record>
std::optional<Record> record_in(std::string_view bytes) {
    if (bytes.size() < sizeof(Record)) return std::nullopt;
    Record record{};
    std::memcpy(&record, bytes.data(), sizeof record);
    return record;
}

bool is_zero(std::string_view bytes) { return bytes.find_first_not_of('\0') == std::string::npos; }

/// Adds up the records of one process.
class MemoryParser {
public:
    explicit MemoryParser(uint64_t origin_ns) : origin_ns_(origin_ns) {}

    void add_block(std::string_view block) {
        while (const auto head = record_in<Head>(block)) {
            size_t bytes = head->cells * saved::cell_bytes;
            if (bytes == 0 || bytes > block.size() ||
                *head != Head::of(head->type, bytes, head->row, head->group)) {
                bytes = std::min(saved::cell_bytes, block.size());
                consistent_ &= is_zero(block.substr(0, bytes));
            } else {
                consistent_ &= add_record(*head, block.substr(0, bytes));
            }
            block.remove_prefix(bytes);
        }
    }

    /// Moves the rows to `rows`. Returns whether all that was read can be so after a kill.
    bool finish(std::vector<SavedRow>& rows, bool may_be_changing) {
        for (auto& [number, row] : rows_) {
            // A label that a kill cut short has nothing counted under it.
            if (row.count == 0 && row.buckets.empty()) continue;
            uint64_t timed = 0;
            for (const auto& [bucket, durations] : row.buckets) timed += durations;
            if (may_be_changing) row.count = std::max(row.count, timed);
            const bool is_sound = !row.kind.empty() && timed <= row.count &&
                                  (may_be_changing || has_possible_times(row));
            consistent_ &= is_sound;
            if (is_sound) rows.push_back(std::move(row));
        }
        return consistent_;
    }

private:
    static bool has_possible_times(const SavedRow& row) {
        return row.buckets.empty() || (row.min_ns <= row.max_ns && row.min_ns <= row.total_ns &&
                                       saved::bucket_of(row.min_ns) <= row.buckets.begin()->first &&
                                       saved::bucket_of(row.max_ns) >= row.buckets.rbegin()->first);
    }

    bool add_record(Head head, std::string_view bytes) {
        switch (head.type) {
            case RecordType::summary:
                return true;
            case RecordType::label:
                add_label(rows_[head.row], bytes);
                return true;
            case RecordType::totals:
                return add_totals(rows_[head.row], bytes);
            case RecordType::buckets:
                return add_buckets(rows_[head.row], head.group, bytes);
        }
        return false;
    }

    void add_label(SavedRow& row, std::string_view bytes) const {
        const auto label = record_in<Label>(bytes);
        if (!label) return;
        std::string_view texts = bytes.substr(sizeof(Label));
        const std::string_view kind = texts.substr(0, texts.find('\0'));
        texts.remove_prefix(std::min(kind.size() + 1, texts.size()));
        const std::string_view name = texts.substr(0, texts.find('\0'));
        if (label->checksum != saved::label_checksum(kind, name, label->code)) return;
        row.kind = kind;
        row.name = name;
        row.code = label->code;
        row.first_ns =
            origin_ns_ != 0 ? label->first_ns - std::min(origin_ns_, label->first_ns) : 0;
    }

    static bool add_totals(SavedRow& row, std::string_view bytes) {
        const auto totals = record_in<Totals>(bytes);
        if (!totals) return false;
        row.count += totals->count;
        row.total_ns += totals->total_ns;
        row.min_ns = std::min(row.min_ns, ~totals->inverse_min_ns);
        row.max_ns = std::max(row.max_ns, totals->max_ns);
        return is_zero(bytes.substr(sizeof(Totals)));
    }

    static bool add_buckets(SavedRow& row, uint32_t group, std::string_view bytes) {
        const auto buckets = record_in<Buckets>(bytes);
        const uint32_t first = group * saved::buckets_per_record;
        if (!buckets || first >= saved::bucket_count) return false;
        for (uint32_t i = 0; i < saved::buckets_per_record; ++i)
            if (buckets->counts[i] != 0) row.buckets[first + i] += buckets->counts[i];
        return is_zero(bytes.substr(sizeof(Buckets)));
    }

    uint64_t origin_ns_;
    std::map<uint32_t, SavedRow> rows_;  // by the number of their label
    bool consistent_ = true;
};

}  // namespace

uint64_t SavedStatistics::events() const {
    uint64_t sum = 0;
    for (const SavedRow& row : rows) sum += row.count;
    return sum;
}

SavedStatistics parse_statistics_file(const std::string& text) {
    if (text.empty()) return {};
    SavedStatistics result{.state = State::damaged};
    std::istringstream in(text);
    std::string signature;
    if (!(in >> signature) || signature != saved::signature || !(in >> result.untimed))
        return result;
    while ((in >> std::ws).peek() == '"') {
        SavedRow row;
        if (!read_row(in, row)) return result;
        result.rows.push_back(std::move(row));
    }
    if (!in.good()) return result;
    const auto end = static_cast<size_t>(in.tellg());
    if (text.substr(end) == saved::last_line(std::string_view(text).substr(0, end)))
        result.state = State::whole;
    return result;
}

SavedStatistics parse_statistics_memory(const std::vector<std::string>& blocks,
                                        bool may_be_changing) {
    if (blocks.empty()) return {};
    const auto summary = record_in<Summary>(blocks.front());
    const auto summary_head = Head::of(RecordType::summary, sizeof(Summary));
    if (!summary || summary->head != std::bit_cast<uint64_t>(summary_head))
        return {.state = is_zero(blocks.front()) ? State::absent : State::damaged};

    SavedStatistics result{.state = State::whole, .untimed = summary->untimed};
    MemoryParser parser(summary->origin_ns);
    for (const std::string& block : blocks) parser.add_block(block);
    bool is_sound = parser.finish(result.rows, may_be_changing) && summary->blocks <= blocks.size();
    // A block is counted after it is made, and before it is used.
    for (size_t i = 1; i < blocks.size(); ++i)
        is_sound &= i < summary->blocks || is_zero(blocks[i]);
    if (!is_sound && !may_be_changing) result.state = State::damaged;
    if (summary->spilled != 0) result.state = State::short_of_room;
    return result;
}

}  // namespace keel::statistics
