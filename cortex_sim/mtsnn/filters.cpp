// The encoder's filters for series `first` to `last`, in double precision and without their zeros.
#include <math.h>
#include <stdint.h>
constexpr int TILE = 32;  // positions, whose sums stay in registers. The input has this many to spare
typedef double Four __attribute__((vector_size(32), aligned(8), may_alias));  // else GCC gathers taps

struct Job {
    int64_t positions, channels, width;
    const double *input, *weights;
    const int64_t *starts, *sources;  // each channel's taps, and where they read at position 0
    float* output;
};

extern "C" __attribute__((visibility("default")))
void rows(int64_t first, int64_t last, const Job* job) {
    const auto [positions, channels, width, input, weights, starts, sources, output] = *job;
    for (int64_t series = first; series < last; ++series)
        for (int64_t tile = 0; tile < positions; tile += TILE)
            for (int64_t c = 0; c < channels; ++c) {
                Four sums[TILE / 4] = {};
                for (int64_t tap = starts[c]; tap < starts[c + 1]; ++tap) {
                    const Four* x = (const Four*)(input + series * width + sources[tap] + tile);
                    #pragma GCC unroll 8
                    for (int k = 0; k < TILE / 4; ++k) sums[k] += weights[tap] * x[k];
                }
                double flat[TILE];
                #pragma GCC unroll 8
                for (int k = 0; k < TILE / 4; ++k) ((Four*)flat)[k] = sums[k];
                float rounded[TILE];
                for (int k = 0; k < TILE; ++k) rounded[k] = nearbyint(flat[k]);
                for (int64_t k = 0; k < TILE && tile + k < positions; ++k)
                    output[(series * positions + tile + k) * channels + c] = rounded[k];
            }
}
