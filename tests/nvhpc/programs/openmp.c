// OpenMP on release 26.3: the device memory routines, and the entry points that it has in common with LLVM.
#include <string.h>

#include "runtime.h"

// The runtime offers devices to a program that has an image for them, which it loads only for a kernel.
static long image[64];
void *__hxDeviceImage[16] = {image};

enum { TO = 1, FROM = 2, MEMBER_OF_FIRST = 1L << 48, POINTER_AND_OBJECT = 0x10, HOST = -1 };

struct ident {
  int reserved[4];
  const char *place;
};

typedef void directive(struct ident *, long device, int count, void **bases, void **starts, long *sizes, long *kinds,
                       const char **names, void *mappers);
directive __tgt_target_data_begin_mapper, __tgt_target_data_end_mapper, __tgt_target_data_update_mapper;
void __tgt_target_data_update_nowait_mapper(struct ident *, long, int, void **, void **, long *, long *, const char **, void *,
                                            int dependences, void *, int others, void *);
void __pgi_uacc_set_link_mp(void), *omp_target_alloc(size_t, int), omp_target_free(void *, int);
int omp_target_memcpy(void *, void *, size_t, size_t, size_t, int, int), omp_target_disassociate_ptr(void *, int);
int omp_target_associate_ptr(void *, void *, size_t, size_t, int);

#define TEXT(number) #number
#define HERE(line) &(struct ident){.place = ";" __FILE__ ";main;" TEXT(line) ";1;;"}
#define MAP(step, kind, p, count)                                                                              \
  __tgt_target_data_##step##_mapper(HERE(__LINE__), -1, 1, (void *[]){p}, (void *[]){p}, (long[]){8 * count}, \
                                    (long[]){kind}, (const char *[]){";" #p "[0:" #count "];;0;0;;"}, NULL)

int main(int argc, char **argv) {
  __pgi_uacc_set_link_mp();
  double *work = calloc(1000, 8), *lent = calloc(100, 8), *kept = calloc(100, 8);
  void *block = omp_target_alloc(800, 0);
  omp_target_memcpy(block, lent, 800, 0, 0, 0, HOST);
  omp_target_associate_ptr(lent, block, 800, 0, 0);
  MAP(begin, TO, work, 100); // CAUSE section_grows
  MAP(update, FROM, work, 100);
  if (!strcmp(argv[1], "section_grows")) MAP(begin, TO, work, 1000); // AT section_grows
  if (!strcmp(argv[1], "deferred"))
    __tgt_target_data_update_nowait_mapper(HERE(__LINE__), -1, 1, (void *[]){work}, (void *[]){work}, (long[]){800}, // AT deferred
                                           (long[]){TO}, NULL, NULL, 0, NULL, 0, NULL);
#define DIRECTIVE(words, call) call
  if (!strcmp(argv[1], "in_the_source")) DIRECTIVE(omp target nowait, (MAP(begin, TO, work, 100), MAP(end, FROM, work, 100))); // AT in_the_source
  MAP(end, FROM, work, 100);
  omp_target_disassociate_ptr(lent, 0);
  omp_target_free(block, 0);                                     // CAUSE freed_twice
  if (!strcmp(argv[1], "freed_twice")) omp_target_free(block, 0); // AT freed_twice

  omp_target_associate_ptr(kept, omp_target_alloc(800, 0), 800, 0, 0);
  struct grid { long count; double *cells; } *grid = malloc(sizeof *grid);
  *grid = (struct grid){1000, work};
  __tgt_target_data_begin_mapper(HERE(__LINE__), -1, 2, (void *[]){grid, &grid->cells}, (void *[]){grid, work},
                                 (long[]){sizeof *grid, 8000}, (long[]){TO, MEMBER_OF_FIRST | POINTER_AND_OBJECT | TO},
                                 (const char *[]){";grid[0:1];;0;0;;", ";grid->cells[0:1000];;0;0;;"}, NULL);
  print_tables();
}
