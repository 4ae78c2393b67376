// Reads every array from inputs/, runs the network, and writes every array to results/.
// Both folders are beside this program, or in the folder given as its argument.
#include <cstdio>
#include <cstdlib>
#include <libgen.h>
#include <unistd.h>
#include "objects.h"
#include "run.h"
{% if cuda %}
#include "brianlib/cuda_utils.h"
{% endif %}

{% for name in preparations %}
void _before_run_{{ name }}();
{% endfor %}
{% for _, name in schedule %}
void _run_{{ name }}();
{% endfor %}

namespace {
void check(bool fine, const char* path) {
    if (fine) return;
    fprintf(stderr, "ERROR: cannot read %s\n", path);
    exit(1);
}

size_t bytes_of(FILE* file) {
    fseek(file, 0, SEEK_END);
    const size_t bytes = ftell(file);
    rewind(file);
    return bytes;
}

template <class T> void read_array(const char* path, T* values, size_t size) {
    FILE* file = fopen(path, "rb");
    check(file && bytes_of(file) == size * sizeof(T) && fread(values, sizeof(T), size, file) == size, path);
    fclose(file);
}

template <class Vector> void read_vector(const char* path, Vector& values) {
    FILE* file = fopen(path, "rb");
    check(file, path);
    values.resize(bytes_of(file) / sizeof(values[0]));
    fclose(file);
    if (values.size()) read_array(path, &values[0], values.size());
}

void report(const double, const double completed, const double, const double) {
    printf("completed %f\n", completed);
    fflush(stdout);
}
}

double clock_epsilon;

int main(int argc, char** argv) {
    using namespace brian;
    const char* folder = argc > 1 ? argv[1] : dirname(argv[0]);
    check(chdir(folder) == 0, folder);
    struct { double start, duration, report_period, epsilon, seed; } job;
    read_array("inputs/job", &job, 1);
    clock_epsilon = job.epsilon;
{% if cuda %}
    size_t free_bytes, all_bytes;  // the queues of synapses with delays live on the heap
    CUDA_SAFE_CALL(cudaMemGetInfo(&free_bytes, &all_bytes));
    CUDA_SAFE_CALL(cudaDeviceSetLimit(cudaLimitMallocHeapSize, free_bytes / 16));
{% endif %}
    brian_start();
{% for name in fixed %}
    read_array("inputs/{{ name }}", {{ name }}, _num_{{ name }});
{% if cuda %}
    CUDA_SAFE_CALL(cudaMemcpy(dev{{ name }}, {{ name }}, _num_{{ name }} * sizeof(*{{ name }}), cudaMemcpyHostToDevice));
{% endif %}
{% endfor %}
{% for name in dynamic %}
    read_vector("inputs/{{ name }}", {{ name }});
{% if cuda %}
    dev{{ name }} = {{ name }};
{% endif %}
{% endfor %}
{% for name in repeats %}
    read_array("inputs/{{ name }}_repeats", &{{ name }}_multiple_pre_post, 1);
{% endfor %}
{% if cuda %}
    random_number_buffer.set_seed(job.seed);
{% else %}
    _random_generators[0].seed(job.seed);
{% endif %}
{% for name in preparations %}
    _before_run_{{ name }}();
{% endfor %}
{% for clock in clocks %}
    network.add(&{{ clock }}, {{ "_run_random_number_buffer" if cuda else "NULL" }});
{% endfor %}
{% for clock, name in schedule %}
    network.add(&{{ clock }}, _run_{{ name }});
{% endfor %}
    network.t = job.start;
    network.run(job.duration, job.report_period > 0 ? report : NULL, job.report_period);
{% if cuda %}
    CUDA_SAFE_CALL(cudaDeviceSynchronize());
{% endif %}
    _write_arrays();
}
