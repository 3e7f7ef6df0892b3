// A program on CUDA's driver API: `client CASE`, in a folder with the compiled kernels.
// `h100.txt` is what it printed on a card, and the emulated device must print the same.

#include "client.h"

CUcontext context;
CUmodule module;

void show(const char *call, CUresult status) {
    const char *name = "no name";
    cuGetErrorName(status, &name);
    printf("%s: %s\n", call, name);
}

void must(const char *call, CUresult status) {
    if (status != CUDA_SUCCESS) {
        show(call, status);
        exit(3);
    }
}

CUfunction kernel(const char *name) {
    CUfunction function;
    MUST(cuModuleGetFunction(&function, module, name));
    return function;
}

CUstream new_stream(unsigned flags) {
    CUstream stream;
    MUST(cuStreamCreate(&stream, flags));
    return stream;
}

CUevent new_event(void) {
    CUevent event;
    MUST(cuEventCreate(&event, CU_EVENT_DEFAULT));
    return event;
}

CUdeviceptr filled(int value) {
    CUdeviceptr buffer;
    MUST(cuMemAlloc(&buffer, BYTES));
    MUST(cuMemsetD32(buffer, value, LENGTH));
    MUST(cuCtxSynchronize());
    return buffer;
}

int last(CUdeviceptr buffer) {
    int values[LENGTH];
    MUST(cuCtxSynchronize());
    MUST(cuMemcpyDtoH(values, buffer, BYTES));
    return values[LENGTH - 1];
}

CUresult affine(CUfunction function, CUstream stream, CUdeviceptr x, int factor, int offset) {
    void *arguments[] = {&x, &factor, &offset};
    return cuLaunchKernel(function, 1, 1, 1, LENGTH, 1, 1, 0, stream, arguments, NULL);
}

char *read_file(const char *path) {
    enum { MOST = 1 << 20 };
    char *bytes = calloc(MOST, 1);
    FILE *file = fopen(path, "rb");
    if (!file || !fread(bytes, 1, MOST - 1, file)) {
        perror(path);
        exit(3);
    }
    fclose(file);
    return bytes;
}

#define CASE(name) {#name, name}
static const struct {
    const char *name;
    void (*run)(void);
} CASES[] = {
    CASE(contexts), CASE(symbols),        CASE(default_streams), CASE(callbacks),   CASE(pools),
    CASE(modules),  CASE(libraries),      CASE(launches),        CASE(cooperative), CASE(assertion),
    CASE(capture),  CASE(capture_errors), CASE(graph_memory),    CASE(graphs),      CASE(graph_updates),
    CASE(user_objects),
};

int main(int count, char **arguments) {
    for (size_t index = 0; count == 2 && index < sizeof CASES / sizeof *CASES; index++) {
        if (strcmp(arguments[1], CASES[index].name) == 0) {
            int devices;
            printf("== %s\n", CASES[index].name);
            if (CASES[index].run == contexts) SHOW(cuDeviceGetCount(&devices));
            MUST(cuInit(0));
            MUST(cuDevicePrimaryCtxRetain(&context, 0));
            MUST(cuCtxSetCurrent(context));
            MUST(cuModuleLoad(&module, "kernels.ptx"));
            CASES[index].run();
            return 0;
        }
    }
    fputs("name one case\n", stderr);
    return 2;
}
