// In place of NVIDIA's driver: two H100s that note each launch and run nothing.
// A card's context is its number plus one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <elf.h>
#include <stdint.h>
#include <string.h>

enum { OK, BAD_IMAGE = 200, NO_CONTEXT = 201, NOT_FOUND = 500 };

int version = 13000;
struct { int64_t count, card, blocks, threads, stream; int64_t **parameters; } launched;
static __thread int64_t context;

static int do_nothing(void) { return OK; }
int cuGetProcAddress_v2(const char *name, void **function) {
    *function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name) ?: do_nothing;
    return OK;
}
int cuGetProcAddress(const char *name, void **function) { return cuGetProcAddress_v2(name, function); }
int cuDriverGetVersion(int *out) { *out = version; return OK; }
int cuDeviceGetCount(int *out) { *out = 2; return OK; }
int cuDeviceGet(int *out, int card) { *out = card; return OK; }
int cuDeviceGetName(char *out) { strcpy(out, "Stand-in"); return OK; }
int cuDeviceGetUuid(char *out, int card) { memset(out, card, 16); return OK; }
int cuDeviceGetAttribute(int *out, int which) { *out = which == 75 ? 9 : 0; return OK; }  // sm_90
int cuDevicePrimaryCtxRetain(int64_t *out, int card) { *out = card + 1; return OK; }
int cuCtxGetCurrent(int64_t *out) { *out = context; return OK; }
int cuCtxSetCurrent(int64_t given) { context = given; return OK; }
int cuCtxPushCurrent(int64_t given) { return cuCtxSetCurrent(given); }
int cuCtxGetDevice(int *out) { *out = context - 1; return context ? OK : NO_CONTEXT; }

int cuModuleLoadData(const void **module, const void *image) {
    *module = image;
    return !context ? NO_CONTEXT : memcmp(image, ELFMAG, SELFMAG) ? BAD_IMAGE : OK;
}
int cuModuleGetFunction(int64_t *function, const Elf64_Ehdr *module, const char *name) {
    *function = context;
    return memmem(module, module->e_shoff, name, strlen(name) + 1) ? OK : NOT_FOUND;
}
int cuLaunchKernel(int64_t function, int blocks, int _y, int _z, int threads, int _ty, int _tz,
                   int _shared, int64_t stream, int64_t **parameters) {
    launched = (typeof(launched)){launched.count + 1, context - 1, blocks, threads, stream, parameters};
    return function == context ? OK : NO_CONTEXT;
}
