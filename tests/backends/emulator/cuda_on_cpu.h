// Just enough of CUDA, Thrust and cuRAND to run brian2cuda's code on a CPU.
// A block has one thread, so there is nothing to synchronise. Blocks run last to first, so the
// spikes of a step come out of order. "Device" memory is apart from the host's, and starts dirty.
#include <algorithm>
#include <cassert>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>
#include <random>
#include <vector>
#include <math.h>

#define __CUDA_ARCH__ 800
#define __global__
#define __device__
#define __host__
#define __shared__ static
inline void __syncthreads() {}
inline void __threadfence() {}
inline struct { int x; } threadIdx{0}, blockIdx{0}, blockDim{1};

struct Launch {
    int left;
    Launch(int blocks, int threads, size_t = 0) : left(blocks) { assert(blocks > 0 && threads == 1); }
    bool next() { return (blockIdx.x = --left) >= 0; }
};

template <class T, class U> T atomicAdd(T* at, U value) { T old = *at; *at += value; return old; }
template <class T, class U, class V> T atomicCAS(T* at, U expected, V value) {
    T old = *at;
    if (old == expected) *at = value;
    return old;
}
template <class T, class U> T bits_as(U value) { T same; memcpy(&same, &value, sizeof same); return same; }
#define __double_as_longlong bits_as<long long, double>
#define __longlong_as_double bits_as<double, long long>
#define __float_as_int bits_as<int, float>
#define __int_as_float bits_as<float, int>
using std::max;
using std::min;

enum cudaError { cudaSuccess };
using cudaError_t = cudaError;
enum { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice, cudaLimitMallocHeapSize };
struct cudaDeviceProp {
    int multiProcessorCount = 1, maxThreadsPerBlock = 1, maxThreadsPerMultiProcessor = 1;
    int sharedMemPerBlock = 1 << 15, warpSize = 1;
};
struct cudaFuncAttributes {
    int maxThreadsPerBlock = 1, numRegs = 0, sharedSizeBytes = 0, localSizeBytes = 0, constSizeBytes = 0;
};
#define CALL(name, parameters, body) inline cudaError name parameters { body; return cudaSuccess; }
CALL(cudaMalloc, (void** at, size_t bytes), memset(*at = malloc(bytes), 0x5a, bytes))
CALL(cudaFree, (void* at), free(at))
CALL(cudaMemcpy, (void* to, const void* from, size_t bytes, int), memcpy(to, from, bytes))
CALL(cudaMemset, (void* to, int value, size_t bytes), memset(to, value, bytes))
CALL(cudaMemGetInfo, (size_t* unused, size_t* all), *unused = *all = 1 << 30)
CALL(cudaGetDeviceProperties, (cudaDeviceProp*, int), )
CALL(cudaDeviceSetLimit, (int, size_t), )
CALL(cudaDeviceSynchronize, (), )
CALL(cudaGetLastError, (), )
template <class T> CALL(cudaMemcpyToSymbol, (T& to, const void* from, size_t bytes), memcpy(&to, from, bytes))
template <class K> CALL(cudaFuncGetAttributes, (cudaFuncAttributes*, K), )
template <class K> CALL(cudaOccupancyMaxPotentialBlockSize, (int* grid, int* block, K, int, int), *grid = *block = 1)
template <class K> CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor, (int* blocks, K, int, size_t), *blocks = 1)
inline const char* cudaGetErrorString(cudaError) { return ""; }

enum curandStatus_t { CURAND_STATUS_SUCCESS, CURAND_RNG_PSEUDO_DEFAULT };
inline const char* _curandGetErrorEnum(curandStatus_t) { return ""; }
using curandGenerator_t = std::mt19937_64*;
using curandState = std::minstd_rand;
inline double curand_uniform_double(curandState* state) { return std::generate_canonical<double, 53>(*state); }
inline double curand_normal_double(curandState* state) { return std::normal_distribution<>()(*state); }
inline unsigned curand_poisson(curandState* state, double mean) { return std::poisson_distribution<>(mean)(*state); }
inline void curand_init(unsigned long long seed, int number, int, curandState* state) {
    state->seed(std::mt19937_64(seed + 7919ull * number)());
}
#define RAND(name, parameters, body) inline curandStatus_t name parameters { body; return CURAND_STATUS_SUCCESS; }
#define FILL(distribution) while (count--) out[count] = std::distribution(*source)
RAND(curandCreateGenerator, (curandGenerator_t* source, int), *source = new std::mt19937_64)
RAND(curandDestroyGenerator, (curandGenerator_t source), delete source)
RAND(curandSetPseudoRandomGeneratorSeed, (curandGenerator_t source, unsigned long long seed), source->seed(seed))
RAND(curandSetGeneratorOffset, (curandGenerator_t, unsigned long long), )
RAND(curandGenerateUniformDouble, (curandGenerator_t source, double* out, size_t count), FILL(uniform_real_distribution<>()))
RAND(curandGenerateNormalDouble, (curandGenerator_t source, double* out, size_t count, double, double), FILL(normal_distribution<>()))
RAND(curandGeneratePoisson, (curandGenerator_t source, unsigned* out, size_t count, double mean), FILL(poisson_distribution<>(mean)))

namespace thrust {
using std::copy_if, std::count_if, std::pair;
template <class T> using host_vector = std::vector<T>;
template <class T> using device_vector = std::vector<T>;
template <class T> using device_ptr = T*;
template <class T> T* raw_pointer_cast(T* pointer) { return pointer; }
template <class I> void sequence(I first, I last) { std::iota(first, last, 0); }

template <class K, class V> void sort_by_key(K first, K last, V values) {
    std::vector<std::pair<long, long>> both;
    for (K key = first; key != last; ++key) both.emplace_back(*key, values[key - first]);
    std::sort(both.begin(), both.end());
    for (auto [key, value] : both) *first++ = key, *values++ = value;
}

template <class K, class V> std::pair<K, V> unique_by_key(K first, K last, V values) {
    long kept = 0;
    for (long k = 0; k < last - first; k++)
        if (!kept || first[k] != first[kept - 1]) first[kept] = first[k], values[kept++] = values[k];
    return {first + kept, values + kept};
}
}
