// NVTX's ranges and marks, as events of the markers plugin. NVTX is a header: every library that
// uses it has a table of functions of its own, which it hands to the tool to fill.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "tracer.hpp"

namespace keel::cuda_tracer {
namespace {

constinit const keel_host* host = nullptr;
constinit const keel_markers* markers = nullptr;

constexpr size_t longest_name_bytes = 2048;

/// A name in UTF-8, put together without allocating; one that is too long is cut short.
template <size_t MostBytes>
class Name {
public:
    template <class... Parts>
    explicit Name(Parts... parts) {
        (add(parts), ...);
        text_[size_] = '\0';
    }
    [[nodiscard]] const char* text() const { return text_; }
    [[nodiscard]] bool may_be_cut() const { return size_ + 4 > MostBytes; }

private:
    void add(const char* text) {
        const size_t count = text != nullptr ? strnlen(text, MostBytes - size_) : 0;
        std::copy_n(text, count, text_ + size_);
        size_ += count;
    }
    /// The C library's conversions follow the program's locale, which is most often ASCII.
    void add(const wchar_t* text) {
        for (; text != nullptr && *text != 0 && size_ + 4 <= MostBytes; ++text) {
            const auto point = static_cast<uint32_t>(*text);
            int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
            constexpr uint32_t leads[] = {0, 0xc0, 0xe0, 0xf0};
            text_[size_++] = static_cast<char>(leads[more] | point >> 6 * more);
            while (more-- > 0)
                text_[size_++] = static_cast<char>(0x80 | (point >> 6 * more & 0x3f));
        }
    }
    void add(nvtxDomainHandle_t domain) {
        if (domain == nullptr) return;
        add(reinterpret_cast<const char*>(domain));
        add(":");
    }
    void add(const nvtxEventAttributes_t* event) {
        if (event == nullptr) return;
        if (event->messageType == NVTX_MESSAGE_TYPE_ASCII) add(event->message.ascii);
        if (event->messageType == NVTX_MESSAGE_TYPE_UNICODE) add(event->message.unicode);
        if (event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
            add(reinterpret_cast<const char*>(event->message.registered));
    }

    char text_[MostBytes + 1];  // NOLINT(*-member-init): clearing it would cost more than a range
    size_t size_ = 0;
};

/// The program's own text, if the name is just that; else null.
template <class... Parts>
const char* plain_text(Parts... /*parts*/) {
    return nullptr;
}
const char* plain_text(const char* text) { return text; }
const char* plain_text(const nvtxEventAttributes_t* event) {
    const bool is_ascii = event != nullptr && event->messageType == NVTX_MESSAGE_TYPE_ASCII;
    return is_ascii ? event->message.ascii : nullptr;
}
const char* plain_text(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* event) {
    return domain == nullptr ? plain_text(event) : nullptr;
}

/// Gives `use` the name. The program's stack has room only for a short one.
template <class Use, class... Parts>
void with_name(Use use, Parts... parts) {
    const char* plain = plain_text(parts...);
    if (plain != nullptr && strnlen(plain, longest_name_bytes) < longest_name_bytes)
        return use(plain);
    const Name<192> name(parts...);
    if (!name.may_be_cut()) return use(name.text());
    slowly(host, [&] { use(Name<longest_name_bytes>(parts...).text()); });
}

/// The handle of a domain or a registered string is its text, kept once and for good.
const char* kept_copy(const char* text) {
    static constinit std::mutex mutex;
    const std::lock_guard lock(mutex);
    static auto& kept = *new std::set<std::string>;
    return kept.emplace(text).first->c_str();
}
template <class Text>
const char* keep(Text text) {
    const char* handle = nullptr;
    slowly(host, [&] { handle = kept_copy(Name<longest_name_bytes>(text).text()); });
    return handle;
}

template <class Text>
const char* register_string(nvtxDomainHandle_t /*domain*/, Text text) {
    return keep(text);
}
template <class Text>
const char* create_domain(Text text) {
    return keep(text);
}
template <class... Parts>
void mark(Parts... parts) {
    with_name([](const char* name) { markers->mark(name); }, parts...);
}
template <class... Parts>
nvtxRangeId_t start(Parts... parts) {
    nvtxRangeId_t range = 0;
    with_name([&](const char* name) { range = markers->range_start(name); }, parts...);
    return range;
}
// These two return what they do with no tool.
template <class... Parts>
int push(Parts... parts) {
    with_name([](const char* name) { markers->range_push(name); }, parts...);
    return NVTX_NO_PUSH_POP_TRACKING;
}
int pop() {
    markers->range_pop();
    return NVTX_NO_PUSH_POP_TRACKING;
}
int pop_in_domain(nvtxDomainHandle_t /*domain*/) { return pop(); }
template <class Text>
void name_thread(uint32_t tid, Text name) {
    if (tid == static_cast<uint32_t>(syscall(SYS_gettid)) ||
        tid == static_cast<uint32_t>(pthread_self()))
        with_name([](const char* text) { markers->name_thread(text); }, name);
}
void stop_in_domain(nvtxDomainHandle_t /*domain*/, nvtxRangeId_t range) {
    markers->range_stop(range);
}

class Table {
public:
    Table(const NvtxExportTableCallbacks& callbacks, NvtxCallbackModule module) {
        if (callbacks.GetModuleFunctionTable(module, &slots_, &size_) == 0) size_ = 0;
    }
    template <class Function>
    void set(unsigned id, Function* function) const {
        if (id < size_ && slots_[id] != nullptr)
            *slots_[id] = reinterpret_cast<NvtxFunctionPointer>(function);
    }

private:
    NvtxFunctionTable slots_ = nullptr;
    unsigned size_ = 0;
};

}  // namespace

bool trace_nvtx(Host plugin_host, const keel_markers& service, keel_nvtx_tables tables) {
    const auto* callbacks =
        static_cast<const NvtxExportTableCallbacks*>(tables(NVTX_ETID_CALLBACKS));
    if (callbacks == nullptr) return false;
    host = plugin_host.get();
    markers = &service;
    using Ascii = const char*;
    using Wide = const wchar_t*;
    using Attributes = const nvtxEventAttributes_t*;
    using Domain = nvtxDomainHandle_t;

    const Table core(*callbacks, NVTX_CB_MODULE_CORE);
    core.set(NVTX_CBID_CORE_MarkEx, &mark<Attributes>);
    core.set(NVTX_CBID_CORE_MarkA, &mark<Ascii>);
    core.set(NVTX_CBID_CORE_MarkW, &mark<Wide>);
    core.set(NVTX_CBID_CORE_RangeStartEx, &start<Attributes>);
    core.set(NVTX_CBID_CORE_RangeStartA, &start<Ascii>);
    core.set(NVTX_CBID_CORE_RangeStartW, &start<Wide>);
    core.set(NVTX_CBID_CORE_RangeEnd, service.range_stop);
    core.set(NVTX_CBID_CORE_RangePushEx, &push<Attributes>);
    core.set(NVTX_CBID_CORE_RangePushA, &push<Ascii>);
    core.set(NVTX_CBID_CORE_RangePushW, &push<Wide>);
    core.set(NVTX_CBID_CORE_RangePop, &pop);
    core.set(NVTX_CBID_CORE_NameOsThreadA, &name_thread<Ascii>);
    core.set(NVTX_CBID_CORE_NameOsThreadW, &name_thread<Wide>);

    const Table domains(*callbacks, NVTX_CB_MODULE_CORE2);
    domains.set(NVTX_CBID_CORE2_DomainMarkEx, &mark<Domain, Attributes>);
    domains.set(NVTX_CBID_CORE2_DomainRangeStartEx, &start<Domain, Attributes>);
    domains.set(NVTX_CBID_CORE2_DomainRangeEnd, &stop_in_domain);
    domains.set(NVTX_CBID_CORE2_DomainRangePushEx, &push<Domain, Attributes>);
    domains.set(NVTX_CBID_CORE2_DomainRangePop, &pop_in_domain);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringA, &register_string<Ascii>);
    domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, &register_string<Wide>);
    domains.set(NVTX_CBID_CORE2_DomainCreateA, &create_domain<Ascii>);
    domains.set(NVTX_CBID_CORE2_DomainCreateW, &create_domain<Wide>);
    return true;
}

}  // namespace keel::cuda_tracer
