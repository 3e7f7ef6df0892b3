// What the cases share. Each prints a line for every answer that it gets, and judges none.

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define LENGTH 32
#define BYTES (LENGTH * sizeof(int))

// Prints a call and its status.
#define SHOW(call) show(#call, call)
// Prints an integer expression and its value.
#define VALUE(expression) printf("%s = %lld\n", #expression, (long long)(expression))
// A call that the case needs, and is not about.
#define MUST(call) must(#call, call)

void show(const char *call, CUresult status);
void must(const char *call, CUresult status);

extern CUcontext context;
extern CUmodule module;

CUfunction kernel(const char *name);
CUstream new_stream(unsigned flags);
CUevent new_event(void);
// LENGTH integers in device memory, each with this value.
CUdeviceptr filled(int value);
// The last of those, once the device is idle.
int last(CUdeviceptr buffer);
CUresult affine(CUfunction function, CUstream stream, CUdeviceptr x, int factor, int offset);
char *read_file(const char *path);

void contexts(void), symbols(void), default_streams(void), callbacks(void), pools(void);
void modules(void), libraries(void), launches(void), cooperative(void), assertion(void);
void capture(void), capture_errors(void), graph_memory(void), graphs(void), graph_updates(void);
void user_objects(void);
