// ThreadSanitizer sees the locks that Keel takes in a program that was built with it. It would take
// them for an order between the program's threads, and then miss the program's own races.
#pragma once

extern "C" {
[[gnu::weak]] void AnnotateIgnoreSyncBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreSyncEnd(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreWritesBegin(const char* file, int line);
[[gnu::weak]] void AnnotateIgnoreWritesEnd(const char* file, int line);
}

namespace keel::runtime {

/// While one lives, ThreadSanitizer ignores this thread's locks and accesses.
class HiddenFromRaceDetector {
public:
    HiddenFromRaceDetector() {
        if (!is_needed()) return;
        AnnotateIgnoreSyncBegin(__FILE__, __LINE__);
        AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    }
    ~HiddenFromRaceDetector() {
        if (!is_needed()) return;
        AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
        AnnotateIgnoreSyncEnd(__FILE__, __LINE__);
    }
    HiddenFromRaceDetector(const HiddenFromRaceDetector&) = delete;
    HiddenFromRaceDetector& operator=(const HiddenFromRaceDetector&) = delete;

private:
    static bool is_needed() {
#if defined(__SANITIZE_THREAD__)
        return false;  // Keel itself is being checked
#else
        return AnnotateIgnoreSyncBegin != nullptr && AnnotateIgnoreSyncEnd != nullptr &&
               AnnotateIgnoreWritesBegin != nullptr && AnnotateIgnoreWritesEnd != nullptr;
#endif
    }
};

}  // namespace keel::runtime
