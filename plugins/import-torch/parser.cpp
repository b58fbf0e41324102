// torch.profiler's JSON, plain or gzip, read as a stream.
#include <rapidjson/encodedstream.h>
#include <rapidjson/error/en.h>
#include <rapidjson/reader.h>
#include <zlib.h>

#include <charconv>
#include <cmath>
#include <cstring>
#include <utility>

#include "profile.hpp"

namespace keel::torch {
namespace {

/// RapidJSON's kind of stream.
// NOLINTBEGIN(readability-identifier-naming)
class File {
public:
    using Ch = char;

    explicit File(const char* path) : file_(gzopen(path, "rb"), gzclose) {
        if (!file_) throw std::runtime_error(std::strerror(errno));
        fill();
    }

    [[nodiscard]] char Peek() const { return *next_; }
    char Take() {
        const char taken = *next_++;
        if (next_ >= end_) [[unlikely]]
            fill();
        return taken;
    }
    [[nodiscard]] size_t Tell() const {
        return before_bytes_ + static_cast<size_t>(next_ - buffer_.data());
    }
    [[nodiscard]] std::string_view start() const { return {buffer_.data(), end_}; }
    [[nodiscard]] bool is_at_end() const { return end_ == buffer_.data(); }

private:
    void fill() {
        before_bytes_ += static_cast<size_t>(end_ - buffer_.data());
        next_ = buffer_.data();
        end_ = next_ +
               std::max(gzread(file_.get(), next_, static_cast<unsigned>(buffer_.size() - 1)), 0);
        *end_ = '\0';
    }

    std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
    std::string buffer_ = std::string(1 << 20, '\0');
    char* next_ = buffer_.data();
    char* end_ = next_;
    size_t before_bytes_ = 0;
};
// NOLINTEND(readability-identifier-naming)

/// `otherwise` unless it starts with a whole number that is not negative.
uint64_t number_in(std::string_view text, uint64_t otherwise) {
    std::from_chars(text.data(), text.data() + text.size(), otherwise);
    return otherwise;
}
uint32_t small_number_in(std::string_view text) {
    return static_cast<uint32_t>(std::min<uint64_t>(number_in(text, unknown), unknown));
}

/// Microseconds since 1970 with three decimals are more than a double holds.
uint64_t ns_in(std::string_view us) {
    constexpr long double most_ns = 0x1p62L;
    if (us.starts_with('-')) return 0;
    if (us.find_first_of("eE") != std::string_view::npos)
        return static_cast<uint64_t>(
            std::min(std::round(std::strtold(std::string(us).c_str(), nullptr) * 1000), most_ns));
    uint64_t ns = std::min(number_in(us, 0), static_cast<uint64_t>(most_ns / 1000)) * 1000;
    const std::string_view decimals = us.substr(std::min(us.find('.'), us.size() - 1) + 1);
    for (uint64_t index = 0, unit_ns = 100; index < decimals.size() && unit_ns != 0;
         ++index, unit_ns /= 10)
        ns += unit_ns * static_cast<uint64_t>(decimals[index] - '0') % (10 * unit_ns);
    return ns;
}

/// ROCm names some threads by their addresses, and old files name some by words.
uint32_t id_in(std::string_view text) {
    const uint64_t number = number_in(text, UINT64_MAX);
    return static_cast<uint32_t>(
        number <= INT32_MAX ? number : std::hash<std::string_view>()(text) % INT32_MAX + 1);
}

Category category_of(std::string_view name) {
    static constexpr std::pair<std::string_view, Category> known[] = {
        {"python_function", Category::python},
        {"cpu_op", Category::operation},
        {"cuda_runtime", Category::call},
        {"kernel", Category::kernel},
        {"cuda_driver", Category::call},
        {"user_annotation", Category::annotation},
        {"gpu_memcpy", Category::copy},
        {"gpu_memset", Category::fill},
        {"cuda_sync", Category::sync},
        // PyTorch 1 had these.
        {"Operator", Category::operation},
        {"Runtime", Category::call},
        {"Kernel", Category::kernel},
        {"Memcpy", Category::copy},
        {"Memset", Category::fill}};
    for (const auto& [text, category] : known)
        if (text == name) return category;
    return Category::other;
}

// NOLINTBEGIN(readability-identifier-naming): RapidJSON calls these
class Handler : public rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Handler> {
public:
    explicit Handler(Profile& profile) : profile_(profile) {}

    bool Key(const char* text, rapidjson::SizeType length, bool /*copy*/) {
        if (depth_ < keys_.size()) keys_[depth_].assign(text, length);
        if (depth_ == 1) is_in_events_ = keys_[1] == "traceEvents";
        return true;
    }
    bool StartObject() {
        if (++depth_ == 3) item_ = {};
        return true;
    }
    bool EndObject(rapidjson::SizeType /*count*/) {
        if (depth_-- != 3) return true;
        if (is_in_events_) add_event();
        if (keys_[1] == "deviceProperties")
            profile_.devices[item_.operation.device] = std::exchange(device_, {});
        return true;
    }
    bool StartArray() {
        ++depth_;
        index_ = 0;
        return true;
    }
    bool EndArray(rapidjson::SizeType /*count*/) { return depth_-- != 0; }
    /// Numbers come here too.
    bool String(const char* text, rapidjson::SizeType length, bool /*copy*/) {
        const std::string_view value(text, length);
        if (!is_in_events_)
            read_header(value);
        else if (depth_ == 3)
            read_member(keys_[3], value);
        else if (depth_ <= 5 && depth_ > 3 && keys_[3] == "args")
            read_argument(keys_[4], value);
        return true;
    }
    bool RawNumber(const char* text, rapidjson::SizeType length, bool copy) {
        return String(text, length, copy);
    }

private:
    struct Item {
        Operation operation{{0, 0, 0, 0, unknown, Category::other}, KEEL_NONE, 0, 0, {}, {}};
        uint64_t length_ns = 0;
        uint32_t pid = 0;
        char phase = 0;
        Order awaited;  ///< the stream that its event was recorded on, and that event
        bool has_stream = false;
    };

    void read_header(std::string_view value) {
        const std::string& key = keys_[std::min(depth_, keys_.size() - 1)];
        if (depth_ == 1 && key == "baseTimeNanoseconds")
            profile_.base_ns = std::min<uint64_t>(number_in(value, 0), uint64_t{1} << 62);
        if (depth_ == 1 && key == "host_name") profile_.host = value;
        if (depth_ == 2 && keys_[1] == "distributedInfo") {
            if (key == "rank" && number_in(value, UINT64_MAX) <= INT32_MAX)
                profile_.rank = small_number_in(value);
            if (key == "world_size") profile_.rank_count = small_number_in(value) & INT32_MAX;
        }
        if (depth_ != 3 || keys_[1] != "deviceProperties") return;
        if (key == "id") item_.operation.device = small_number_in(value);
        if (key == "name") device_.name = value;
        if (key == "totalGlobalMem") device_.memory_bytes = number_in(value, KEEL_NONE);
        if (key == "numSms") device_.multiprocessors = number_in(value, KEEL_NONE);
    }

    void read_member(std::string_view key, std::string_view value) {
        if (key == "ph")
            item_.phase = value.empty() ? '\0' : value[0];
        else if (key == "cat")
            item_.operation.category = category_of(value);
        else if (key == "name")
            name_ = value;
        else if (key == "pid")
            item_.pid = id_in(value);
        else if (key == "tid")
            item_.operation.tid = id_in(value);
        else if (key == "ts")
            item_.operation.begin_ns = value.empty() ? 0 : ns_in(value);
        else if (key == "dur")
            item_.length_ns = value.empty() ? 0 : ns_in(value);
    }

    void read_argument(std::string_view key, std::string_view value) {
        Operation& operation = item_.operation;
        if (depth_ == 5) {
            if (index_ < 3 && (key == "grid" || key == "block"))
                (key == "grid" ? operation.grid : operation.block)[index_++] =
                    small_number_in(value);
        } else if (key == "correlation") {
            operation.correlation = static_cast<uint32_t>(number_in(value, unknown));
        } else if (key == "device") {
            operation.device = small_number_in(value);
        } else if (key == "stream") {
            operation.stream = small_number_in(value);
            item_.has_stream = true;
        } else if (key == "bytes" || key == "size") {
            operation.bytes = number_in(value, KEEL_NONE);
        } else if (key == "wait_on_stream") {
            item_.awaited.stream = small_number_in(value);
        } else if (key == "wait_on_cuda_event_record_corr_id") {
            item_.awaited.event = small_number_in(value);
        } else if (key == "name") {
            argument_name_ = value;
        }
    }

    void add_event() {
        Operation& operation = item_.operation;
        if (item_.phase == 'M' && name_ == "thread_name")
            profile_.thread_names[{item_.pid, operation.tid}] = argument_name_;
        if (item_.phase == 'M' && name_ == "process_name")
            profile_.process_names[item_.pid] = argument_name_;
        if (item_.phase != 'X' || operation.category == Category::other) return;
        if (operation.begin_ns == 0) return static_cast<void>(++profile_.untimed_events);
        if (operation.category == Category::sync) return add_order();
        // Python's other threads all have the number 0, so their calls cannot be told apart.
        if (operation.category == Category::python && operation.tid == 0) return;
        operation.end_ns = operation.begin_ns + item_.length_ns;
        operation.name = profile_.names.number_of(
            operation.category == Category::python ? without_address(name_) : name_);
        if (operation.category > Category::call) {
            if (!item_.has_stream) operation.stream = operation.tid;
            return profile_.operations.push_back(operation);
        }
        if (operation.category == Category::call && operation.bytes != KEEL_NONE)
            profile_.copied_bytes[operation.correlation] = operation.bytes;
        if (profile_.pid == 0) profile_.pid = item_.pid;
        profile_.spans.push_back(operation);
    }

    /// "<built-in method item of Tensor object at 0x7f3a>" would have a name for each object.
    static std::string_view without_address(std::string& name) {
        if (const size_t at = name.rfind(" at 0x"); name.ends_with('>') && at != std::string::npos)
            name.replace(at, std::string::npos, ">");
        return name;
    }

    void add_order() {
        const Order& awaited = item_.awaited;
        profile_.orders[item_.operation.correlation] = {
            item_.has_stream ? item_.operation.stream : unknown, awaited.event};
        if (awaited.event != unknown) profile_.orders[awaited.event] = awaited;
    }

    Profile& profile_;
    size_t depth_ = 0;
    std::array<std::string, 5> keys_;  // the latest at each depth
    bool is_in_events_ = false;
    size_t index_ = 0;  // in the innermost array
    Item item_;
    std::string name_;
    std::string argument_name_;
    Device device_;
};
// NOLINTEND(readability-identifier-naming)

}  // namespace

bool seems_to_be_profile(const char* path) {
    return File(path).start().find("\"traceEvents\"") != std::string_view::npos;
}

void parse(const char* path, Profile& profile) {
    constexpr unsigned flags =
        rapidjson::kParseIterativeFlag | rapidjson::kParseNumbersAsStringsFlag |
        rapidjson::kParseNanAndInfFlag | rapidjson::kParseTrailingCommasFlag |
        rapidjson::kParseStopWhenDoneFlag;
    File file(path);
    rapidjson::EncodedInputStream<rapidjson::UTF8<>, File> text(file);
    Handler handler(profile);
    const rapidjson::ParseResult result = rapidjson::Reader().Parse<flags>(text, handler);
    if (!result.IsError()) return;
    profile.damage = file.is_at_end()
                         ? "is cut short"
                         : "is not valid JSON at byte " + std::to_string(result.Offset()) + ": " +
                               rapidjson::GetParseError_En(result.Code());
    if (profile.damage.ends_with('.')) profile.damage.pop_back();
}

}  // namespace keel::torch
