// The tables of I/O by file and by line, and the finding about many small operations.
#include <keel/cpp/analysis.hpp>
#include <keel/cpp/leaders.hpp>
#include <map>
#include <optional>
#include <vector>

namespace keel::io {
namespace {

using namespace column;

#define FIGURES                                                                        \
    count("count", "calls"), count("errors", "failed").hidden_if_zero(),               \
        sum("bytes", "bytes", KEEL_UNIT_BYTES), time("total_ns", "time"),              \
        ratio("bytes_per_s", "per second", KEEL_UNIT_BYTES, "bytes", "sized_seconds"), \
        sum("sized_seconds", nullptr, KEEL_UNIT_NUMBER).unseen()

constexpr keel_column file_columns[] = {name("path", "file").limited(),
                                        key("operation", "operation"), FIGURES};
constexpr keel_column line_columns[] = {name("location", "line"), key("file"),
                                        key("line", nullptr, KEEL_UNIT_COUNT),
                                        key("operation", "operation"), FIGURES};
constexpr keel_column small_columns[] = {name("path", nullptr).limited(), count("count"),
                                         count("bytes"), time("total_ns")};
constexpr keel_table tables[] = {
    table({"by_file", "I/O by file", file_columns, "total_ns", 0, KEEL_TABLE_IN_SUMMARY}),
    table({"by_line", "I/O by line", line_columns, "total_ns"}),
    table({"small", "Small operations", small_columns, "total_ns", 0, KEEL_TABLE_PRIVATE})};

/// Less than the smallest buffer that stdio gives a file.
constexpr uint64_t small_bytes = 4096;
/// With fewer on one file, as when each of many small files is read whole, a buffer would not help.
constexpr uint64_t least_small_calls = 100;

/// A third-party plugin may use the same prefix and kinds, but hardly the same fields too.
struct Fields {
    explicit Fields(const keel_schema& schema)
        : caller(number_field(schema, "caller")),
          path(text_field(schema, "path")),
          source(text_field(schema, "source")),
          asked(number_field(schema, "asked")),
          error(number_field(schema, "errno")),
          bytes(number_field(schema, "bytes")),
          flushed(number_field(schema, "flushed")) {
        if (const std::string_view kind = schema.kind; kind.starts_with("io."))
            operation = kind.substr(kind.find('.') + 1);
    }
    [[nodiscard]] bool are_ours() const {
        return !operation.empty() && caller >= 0 && path >= 0 && error >= 0;
    }

    int caller, path, source, asked, error, bytes, flushed;
    std::string_view operation;
};

struct Totals {
    void add(std::optional<uint64_t> size, bool failed, uint64_t length_ns) {
        ++count;
        errors += failed ? 1 : 0;
        ns += length_ns;
        if (!size) return;
        bytes = bytes.value_or(0) + *size;
        sized_ns += length_ns;
    }
    [[nodiscard]] Cell bytes_cell() const { return bytes ? Cell(*bytes) : Cell(); }
    [[nodiscard]] double sized_seconds() const { return static_cast<double>(sized_ns) / 1e9; }

    uint64_t count = 0;
    uint64_t errors = 0;
    uint64_t ns = 0;
    std::optional<uint64_t> bytes;  ///< none if no call's size is known
    uint64_t sized_ns = 0;
};

struct File {
    std::map<std::string_view, Totals> by_operation;
    Totals small;
    std::vector<std::pair<uint64_t, uint64_t>> unclaimed;  ///< until there are enough of them
};

/// A read of a pipe, a socket or a terminal lasts until someone writes, whatever its size.
bool is_storage(std::string_view path) {
    return path.starts_with('/') && !path.starts_with("/dev/pts/") && !path.starts_with("/dev/tty");
}

/// Whether the call made a system call for less than `small_bytes`.
bool is_small(const keel_event& event, const Fields& fields, uint64_t bytes) {
    if (fields.operation == "read" || fields.operation == "write")
        return number_at(event, fields.asked, bytes) < small_bytes;
    return bytes != 0 && bytes < small_bytes &&
           (fields.operation == "fflush" || number_at(event, fields.flushed) != 0);
}

class Io {
public:
    static uint32_t wants(const keel_schema& schema) {
        return schema.shape == KEEL_SHAPE_SPAN && Fields(schema).are_ours() ? KEEL_WANT_EVENTS : 0;
    }

    explicit Io(Analysis analysis) : analysis_(analysis), cause_(analysis.cause("small")) {}

    void on_event(const keel_event& event, const keel_moment& moment) {
        const Fields& fields = fields_.try_emplace(event.schema, *event.schema).first->second;
        std::optional<uint64_t> bytes;
        if (fields.bytes >= 0 && keel_event_has(&event, fields.bytes))
            bytes = event.values[fields.bytes].u64;
        const bool failed = number_at(event, fields.error) != 0;
        const uint64_t ns = moment.whole->end_ns - moment.whole->begin_ns;
        lines_[{line_of(event, fields), fields.operation}].add(bytes, failed, ns);

        const std::string_view path = path_at(event, fields.path);
        File& file = file_at(path);
        if (fields.source < 0) {
            file.by_operation[fields.operation].add(bytes, failed, ns);
        } else {
            file.by_operation["transfer to"].add(bytes, failed, ns);
            File& source = file_at(path_at(event, fields.source));
            source.by_operation["transfer from"].add(bytes, failed, ns);
        }
        if (bytes && !failed && is_storage(path) && is_small(event, fields, *bytes))
            add_small(file, event, *bytes);
    }

    void end_process() const {
        for (const auto& [path, file] : files_) {
            for (const auto& [operation, it] : file.by_operation)
                analysis_.add_row("by_file", {path, std::string(operation), it.count, it.errors,
                                              it.bytes_cell(), it.ns, it.sized_seconds()});
            if (const Totals& it = file.small; it.count >= least_small_calls)
                analysis_.add_row("small", {path, it.count, it.bytes_cell(), it.ns});
        }
        for (const auto& [place, it] : lines_) {
            const keel_location& at = *place.first;
            analysis_.add_row("by_line",
                              {at.text, at.line != 0 ? Cell(at.file) : Cell(),
                               at.line != 0 ? Cell(at.line) : Cell(), std::string(place.second),
                               it.count, it.errors, it.bytes_cell(), it.ns, it.sized_seconds()});
        }
    }

    static void conclude(Conclusion run) {
        if (run.rows("by_file").empty()) return;
        run.checked("small reads and writes");
        const uint64_t calls = run.sum("small", "count");
        if (calls == 0) return;
        run.finding({.kind = "small_operations",
                     .cause = "small",
                     .what = "the program reads or writes in small pieces: " +
                             run.count(calls, "system call") + " of " +
                             run.format(run.sum("small", "bytes") / calls, KEEL_UNIT_BYTES) +
                             " on average",
                     .where = "on " + leaders(run, "small", "path", "total_ns"),
                     .advice = "read or write 64 KiB or more in each call: use a larger buffer, "
                               "and flush it less often",
                     .precedence = 20});
    }

private:
    static std::string_view path_at(const keel_event& event, int field) {
        const char* text = keel_event_has(&event, field) ? event.values[field].text : "";
        return *text != '\0' ? text : "(not known)";
    }

    File& file_at(std::string_view path) {
        const auto known = files_.find(path);
        return known != files_.end() ? known->second : files_[std::string(path)];
    }

    /// The user's own line; or else the code that made the call.
    [[nodiscard]] const keel_location* line_of(const keel_event& event,
                                               const Fields& fields) const {
        const keel_stack* stack = analysis_->trace->stack(analysis_->trace, &event);
        return stack != nullptr && stack->own >= 0
                   ? stack->frames[stack->own]
                   : &analysis_.locate(event, number_at(event, fields.caller));
    }

    void add_small(File& file, const keel_event& event, uint64_t bytes) const {
        const uint64_t ns = event.end_ns - event.begin_ns;
        file.small.add(bytes, false, ns);
        file.unclaimed.emplace_back(event.begin_ns, event.end_ns);
        if (file.small.count < least_small_calls) return;
        for (const auto& [begin_ns, end_ns] : file.unclaimed)
            analysis_.claim(cause_, begin_ns, end_ns);
        file.unclaimed.clear();
        analysis_.blame(cause_, event, ns);
    }

    Analysis analysis_;
    uint32_t cause_;
    std::map<const keel_schema*, Fields> fields_;
    std::map<std::string, File, std::less<>> files_;
    std::map<std::pair<const keel_location*, std::string_view>, Totals> lines_;
};

}  // namespace
}  // namespace keel::io

KEEL_ANALYSER(keel::analyser<keel::io::Io>(keel::io::tables), .name = "io-analysis",
              .version = KEEL_VERSION,
              .help = "The report's tables of I/O, and the finding about small operations",
              .prefix = "io")
