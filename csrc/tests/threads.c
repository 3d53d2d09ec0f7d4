/* What threads share, for running under the thread sanitizer. */
#include <pthread.h>

#include "subjects.h"

static const subject WIDE = {{CBIC_UINT16, 0, 2, {40, 20000}}, 2, NOISY};

static void *round_trip(void *library)
{
    size_t size, threaded_size, bytes = subject_bytes(&WIDE);
    cbic_options one = {.threads = 1}, many = {.threads = 3};
    uint8_t *samples = make_samples(&WIDE, 0), *restored = malloc(bytes);
    uint8_t *stream = encode_subject(library, &WIDE, samples, &one, &size);
    uint8_t *threaded = encode_subject(library, &WIDE, samples, &many, &threaded_size);
    EXPECT(size == threaded_size && !memcmp(stream, threaded, size));
    EXPECT(cbic_decode(library, stream, size, NULL, &many, restored, bytes) == CBIC_OK);
    EXPECT(!memcmp(samples, restored, bytes));
    stream[size / 2] ^= 1;
    EXPECT(cbic_decode(library, stream, size, NULL, &many, restored, bytes) != CBIC_OK);
    free(samples);
    free(restored);
    free(stream);
    free(threaded);
    return NULL;
}

static void callers_share_a_library(void)
{
    cbic_library *builtin, *unverified;
    size_t size;
    pthread_t other;
    EXPECT(cbic_library_builtin(0, &builtin) == CBIC_OK);
    const void *bytes = cbic_library_bytes(builtin, &size);
    EXPECT(cbic_library_borrow(bytes, size, &unverified) == CBIC_OK);
    EXPECT(!pthread_create(&other, NULL, round_trip, unverified));
    round_trip(unverified);
    EXPECT(!pthread_join(other, NULL));
    cbic_library_close(unverified);
    cbic_library_close(builtin);
}

static void *set_flag(void *flag)
{
    __atomic_store_n((int *)flag, 1, __ATOMIC_RELAXED);
    return NULL;
}

static void another_thread_cancels(void)
{
    int flag = 0;
    size_t size, bytes = subject_bytes(&WIDE);
    cbic_options options = {.effort = CBIC_EFFORT_THESIS, .threads = 3, .cancel = &flag};
    uint8_t *samples = make_samples(&WIDE, 0), *stream = malloc(bytes);
    pthread_t other;
    EXPECT(!pthread_create(&other, NULL, set_flag, &flag));
    EXPECT(cbic_encode(NULL, &WIDE.format, samples, NULL, &options, stream, bytes, &size) ==
           CBIC_ERR_CANCELLED);
    EXPECT(!pthread_join(other, NULL));
    free(samples);
    free(stream);
}

int main(void)
{
    callers_share_a_library();
    another_thread_cancels();
    return EXIT_SUCCESS;
}
