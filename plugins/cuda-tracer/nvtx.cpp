// NVTX's ranges and marks, as events of the markers plugin. NVTX is a header: every library that
// uses it has a table of functions of its own, which it hands to the tool to fill.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <support/keep_errno.hpp>

#include "tracer.hpp"

namespace keel::cuda_tracer {
namespace {

constinit const keel_host* host = nullptr;
constinit const keel_markers* markers = nullptr;

/// A name in UTF-8, put together without allocating; one that is too long is cut short.
class Name {
public:
    template <class... Parts>
    explicit Name(Parts... parts) {
        (add(parts), ...);
        text_[size_] = '\0';
    }
    [[nodiscard]] const char* text() const { return text_; }

private:
    static constexpr size_t most_bytes = 2048;

    void add(const char* text) {
        const size_t count = text != nullptr ? strnlen(text, most_bytes - size_) : 0;
        std::copy_n(text, count, text_ + size_);
        size_ += count;
    }
    /// The C library's conversions follow the program's locale, which is most often ASCII.
    void add(const wchar_t* text) {
        for (; text != nullptr && *text != 0 && size_ + 4 <= most_bytes; ++text) {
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

    char text_[most_bytes + 1];  // NOLINT(*-member-init): clearing it would cost more than a range
    size_t size_ = 0;
};

/// The handle of a domain or a registered string is its text, kept once and for good.
const char* keep(const Name& name) {
    static constinit std::mutex mutex;
    const char* handle = nullptr;
    support::keeping_errno(host, [&] {
        const std::lock_guard lock(mutex);
        static auto& kept = *new std::set<std::string>;
        handle = kept.emplace(name.text()).first->c_str();
    });
    return handle;
}

template <class Text>
const char* register_string(nvtxDomainHandle_t /*domain*/, Text text) {
    return keep(Name(text));
}
template <class Text>
const char* create_domain(Text text) {
    return keep(Name(text));
}
template <class... Parts>
void mark(Parts... parts) {
    markers->mark(Name(parts...).text());
}
template <class... Parts>
nvtxRangeId_t start(Parts... parts) {
    return markers->range_start(Name(parts...).text());
}
// These two return what they do with no tool.
template <class... Parts>
int push(Parts... parts) {
    markers->range_push(Name(parts...).text());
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
        markers->name_thread(Name(name).text());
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
