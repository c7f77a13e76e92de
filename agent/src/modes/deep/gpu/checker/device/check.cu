// The function that NVIDIA's Sanitizer API calls before each access of a kernel to global memory.
// `build` makes check.fatbin of it. The structures and constants are those of ../layout.rs.
//
// Every register that the function must save costs a store and a load at each access, even one that leaves at once.
// So the rare paths keep their values in memory, as an `Access`, and `build` warns if the compiler spills,
// as it does by one word for sm_120.
#include <stdint.h>

enum : uint32_t { READ = 1, WRITE = 2, OF_PARAMETER = 4, PREFETCH = 8 };
enum : uint32_t { UNALLOCATED = 1, RED_ZONE = 2, MAY_BE_UNWRITTEN = 4, FOLLOWED = 8, STALE = 16, PAGE_SHIFT = 8 };
enum : uint32_t { WROTE = 1, STRAY, OUTSIDE, UNWRITTEN, READ_STALE };
enum : uint32_t { PAGE = 4096, REPORTS = 4096, KEYS = 4096, POISON = 0x807a5c3d, LARGEST_ELEMENT = 256 };

// The addresses from the end of the previous segment to this one's.
struct alignas(32) Segment {
  uint64_t end;
  // `writer` is the launch that was last seen to write it.
  uint32_t flags, writer, entry;
  uint64_t table;
};

struct Report {
  uint64_t address, pc;
  uint32_t entry, kind_and_launch, size_and_access, number;
};

// The bytes of a page that the host has changed, and what the device held when it had.
struct StalePage {
  uint8_t is_stale[PAGE], old[PAGE];
};

// Device memory that keeps a million threads from all making the same report.
struct Reported {
  unsigned long long keys[KEYS];
  uint32_t begun, finished;
};

// It stands before the segments, as one that ends at zero. `reports` and `pages` are pinned, and so outlive a fault.
struct alignas(32) Table {
  uint64_t zero, reported, reports, pages;
};

// A test compiles this file for the host, with its own forms of these.
#ifdef __CUDACC__
#define INLINE static __device__ __forceinline__

template <class T> INLINE T *at(uint64_t address) { return (T *)__cvta_global_to_generic(address); }

INLINE void keep_in_one_register(uint32_t &value) { asm volatile("" : "+r"(value)); }

// `__isGridConstant` gives false for an address that has passed `__isGlobal`, although parameters lie in global memory.
INLINE bool is_parameter(uint64_t address) {
  uint32_t is;
  asm volatile("{ .reg .pred p; isspacep.param p, %1; selp.u32 %0, 1, 0, p; }" : "=r"(is) : "l"(address));
  return is;
}

INLINE void make_room_for_access() { asm volatile(".local .align 8 .b8 access[56];"); }

namespace {
// A value in the thread's own memory. The compiler would turn any variable into a register, even a volatile one.
template <class T, int OFFSET> struct Saved {
  __device__ __forceinline__ operator T() const {
    T value;
    if constexpr (sizeof(T) == 8) asm volatile("ld.local.b64 %0, [access+%1];" : "=l"(value) : "n"(OFFSET));
    else asm volatile("ld.local.b32 %0, [access+%1];" : "=r"(value) : "n"(OFFSET));
    return value;
  }

  __device__ __forceinline__ void operator=(T value) const {
    if constexpr (sizeof(T) == 8) asm volatile("st.local.b64 [access+%1], %0;" : : "l"(value), "n"(OFFSET));
    else asm volatile("st.local.b32 [access+%1], %0;" : : "r"(value), "n"(OFFSET));
  }
};
}  // namespace
#endif

struct Access {
  Saved<uint64_t, 0> address;
  Saved<uint64_t, 8> pc;
  Saved<uint64_t, 16> segment;
  Saved<uint32_t, 24> launch;
  Saved<uint32_t, 28> size;
  Saved<uint32_t, 32> how;
  Saved<uint32_t, 36> kind;
  Saved<uint32_t, 40> subject;
  // The counters of loops.
  Saved<uint32_t, 44> tries;
  Saved<int, 48> offset;
  Saved<int, 52> step;
};

INLINE uint32_t slot_of(uint32_t kind_and_launch, uint32_t subject) {
  return (subject + kind_and_launch * 0x632be5abu) * 0x9e3779b1u >> 20;
}

INLINE Table *table(Access &access) { return at<Table>(at<Segment>(access.segment)->table); }
INLINE Reported *reported(Access &access) { return at<Reported>(table(access)->reported); }
INLINE uint32_t kind_and_launch(Access &access) { return access.kind << 16 | access.launch; }
INLINE unsigned long long key(Access &access) { return (uint64_t)kind_and_launch(access) << 32 | access.subject; }

// Once for each launch number, kind and entry; or, outside all memory, instruction.
INLINE void report(Access &access) {
  access.subject = access.kind == STRAY ? (uint32_t)access.pc : at<Segment>(access.segment)->entry;
#pragma unroll 1
  for (access.tries = 0;; access.tries = access.tries + 1) {
    const uint32_t nth = (slot_of(kind_and_launch(access), access.subject) + access.tries) % KEYS;
    unsigned long long *slot = &reported(access)->keys[nth], known = *slot;
    if (!known && !(known = atomicCAS(slot, 0, key(access)))) break;
    if (known == key(access) || access.tries == 15) return;
  }
  const uint32_t number = atomicAdd(&reported(access)->begun, 1);
  volatile Report *to = at<Report>(table(access)->reports) + number % REPORTS;
  to->kind_and_launch = kind_and_launch(access), to->entry = access.subject;
  to->address = access.address, to->pc = access.pc, to->size_and_access = access.size << 16 | access.how;
  __threadfence_system();
  to->number = number + 1;
  __threadfence_system();
  atomicAdd(&reported(access)->finished, 1);
}

// Another thread may be making the report, which must be out before this one faults.
INLINE void wait_for_reports(Access &access) {
  volatile Reported *counts = reported(access);
  __nanosleep(2000);
#pragma unroll 1
  for (uint32_t tries = 0; tries < 10000 && counts->finished != counts->begun; tries++) __nanosleep(2000);
}

INLINE bool is_inside(Access &access, int offset) {
  const uint64_t word = (access.address & ~3ull) + offset;
  return at<Segment>(access.segment)[-1].end <= word && word + 4 <= at<Segment>(access.segment)->end;
}

INLINE bool is_written(Access &access, int offset) {
  return is_inside(access, offset) && *at<uint32_t>((access.address & ~3ull) + offset) != POISON;
}

// Whether the poison at an access is memory that nothing wrote, and that the kernel needs. Data holds the pattern in one
// word now and then, but not in two. And a copy of a structure takes unused members along: holes that recur.
INLINE bool is_unwritten(Access &access) {
  if (access.size <= 4 && is_written(access, -4) && is_written(access, 4)) return false;
#pragma unroll 1
  for (access.offset = 4; access.offset < (int)access.size; access.offset = access.offset + 4)
    if (is_written(access, access.offset)) return false;
#pragma unroll 1
  for (access.step = -4; access.step <= 4; access.step = access.step + 8) {
    bool passed_written = false;
#pragma unroll 1
    for (access.offset = +access.step;
         access.offset * access.step <= 4 * (int)LARGEST_ELEMENT && is_inside(access, access.offset);
         access.offset = access.offset + access.step) {
      if (is_written(access, access.offset)) passed_written = true;
      else if (passed_written) return false;
    }
    if (passed_written && !is_inside(access, -(int)LARGEST_ELEMENT) && !is_inside(access, LARGEST_ELEMENT)) return false;
  }
  return true;
}

// Whether the kernel reads a byte that the host has changed. One that it writes is the device's again.
INLINE bool reads_stale(Access &access) {
  volatile StalePage *page = at<StalePage>(table(access)->pages) + (at<Segment>(access.segment)->flags >> PAGE_SHIFT);
  bool is_stale = false, is_as_it_was = true;
#pragma unroll 1
  for (uint32_t nth = 0, offset = access.address % PAGE; nth < access.size && offset < PAGE; nth++, offset++) {
    if (!page->is_stale[offset]) continue;
    is_stale = true;
    // A launch that was not checked may have written it.
    is_as_it_was &= page->old[offset] == *at<uint8_t>(access.address + nth);
    if (access.how & WRITE) page->is_stale[offset] = 0;
  }
  return is_stale && is_as_it_was && access.how & READ;
}

INLINE bool has(Access &access, uint32_t flag) { return at<Segment>(access.segment)->flags & flag; }

INLINE bool is_news(Access &access, uint32_t kind) {
  return reported(access)->keys[slot_of(kind << 16 | access.launch, at<Segment>(access.segment)->entry)] !=
         ((uint64_t)(kind << 16 | access.launch) << 32 | at<Segment>(access.segment)->entry);
}

INLINE uint32_t what_is_wrong(Access &access) {
  if (has(access, UNALLOCATED)) {
    if (is_parameter(access.address)) access.how = access.how | OF_PARAMETER;
    return STRAY;
  }
  // Whatever the runtime has put in a red zone is no poison.
  const bool meets_poison = *at<uint32_t>(access.address & ~3ull) == POISON;
  if (has(access, RED_ZONE)) return meets_poison ? OUTSIDE : 0;
  if (meets_poison && access.how & READ && has(access, MAY_BE_UNWRITTEN))
    return is_news(access, UNWRITTEN) && is_unwritten(access) ? UNWRITTEN : 0;
  return has(access, STALE) && (access.how & WRITE || is_news(access, READ_STALE)) && reads_stale(access) ? READ_STALE : 0;
}

// `launch_data` is the address of the first segment. Its top 16 bits are the launch's number, and its lowest 5 the
// logarithm of the number of segments, of which the last has no end.
extern "C" __device__ __noinline__ int presentable_check(void *launch_data, uint64_t pc, void *pointer, uint32_t size,
                                                         uint32_t how, const void *) {
  if (!launch_data || how & PREFETCH || !__isGlobal(pointer)) return 0;
  const uint64_t address = (uint64_t)pointer, data = (uint64_t)launch_data;
  uint32_t packed = (uint32_t)(data >> 48) << 16 | size << 8 | how & (READ | WRITE);
  keep_in_one_register(packed);
  uint64_t segment = data & 0xffffffffffe0;
#pragma unroll 1
  for (uint32_t half = sizeof(Segment) / 2 << data % 32; half >= sizeof(Segment); half /= 2)
    if (at<Segment>(segment + half)[-1].end <= address) segment += half;
  const uint32_t flags = at<Segment>(segment)->flags;
  if (!(flags & (UNALLOCATED | RED_ZONE | STALE)) &&
      !(flags & MAY_BE_UNWRITTEN && packed & READ && *at<uint32_t>(address & ~3ull) == POISON) &&
      !(flags & FOLLOWED && packed & WRITE && at<Segment>(segment)->writer != packed >> 16))
    return 0;

  make_room_for_access();
  Access access;
  access.address = address, access.pc = pc, access.segment = segment;
  access.launch = packed >> 16, access.size = packed >> 8 & 0xff, access.how = packed & 0xff;
  access.kind = what_is_wrong(access);
  if (access.kind) report(access);
  access.kind = WROTE;
  if (has(access, FOLLOWED) && access.how & WRITE && at<Segment>(access.segment)->writer != access.launch) {
    at<Segment>(access.segment)->writer = access.launch;
    report(access);
  }
  if (has(access, UNALLOCATED)) wait_for_reports(access);
  return 0;
}
