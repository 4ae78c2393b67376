// The exponential of a small matrix, for linear equations that feed back.
namespace cx {

static inline void matrix_product(int n, const double* a, const double* b, double* product) {
    for (int row = 0; row < n; row++)
        for (int column = 0; column < n; column++) {
            double sum = 0;
            for (int k = 0; k < n; k++) sum += a[row * n + k] * b[k * n + column];
            product[row * n + column] = sum;
        }
}

// By scaling and squaring. It works on exp(matrix) - 1, in which scaling rounds no small entry away.
static inline __attribute__((noinline)) void exponential(int n, const double* matrix, double* result) {
    double scaled[n * n], product[n * n], norm = 0;
    for (int k = 0; k < n * n; k++) norm += fabs(matrix[k]);
    int halvings = 0;
    if (norm > 1. / 16 && norm < INFINITY) frexp(16 * norm, &halvings);
    for (int k = 0; k < n * n; k++) scaled[k] = ldexp(matrix[k], -halvings), result[k] = 0;
    for (int term = 9; term > 0; term--) {
        matrix_product(n, scaled, result, product);
        for (int k = 0; k < n * n; k++) result[k] = (scaled[k] + product[k]) / term;
    }
    for (; halvings > 0; halvings--) {
        matrix_product(n, result, result, product);
        for (int k = 0; k < n * n; k++) result[k] = 2 * result[k] + product[k];
    }
    for (int k = 0; k < n; k++) result[k * n + k] += 1;
}

// `memory` holds the last exponential, its matrix, and whether there has been one.
template <class... T> CX_INLINE const double* remembered_exponential(int n, double* memory, T... entries) {
    const double matrix[] = {double(entries)...};
    double* const last = memory + n * n;
    bool same = last[n * n] != 0;
    for (int k = 0; k < n * n; k++) same &= last[k] == matrix[k];
    if (CX_RARELY(!same)) {
        exponential(n, matrix, memory);
        memcpy(last, matrix, 8 * n * n);
        last[n * n] = 1;
    }
    return memory;
}

}  // namespace cx
