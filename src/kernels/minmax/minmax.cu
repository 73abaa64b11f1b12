/* Argmin and argmax in one launch. A thread ranks 16 bytes at a time and keeps the best such vector
 * without a branch, so the order of the values costs nothing. The block that ends last chooses
 * among the blocks' winners. */
#include <algorithm>
#include <type_traits>

#include "kernels/launch.cuh"
#include "kernels/minmax/minmax_gpu.h"
extern "C" {
#include "kernels/minmax/minmax_plan.h"
}

namespace
{

constexpr int VECTOR_BYTES = 16, MAX_THREADS = 1024;
constexpr int LOADS = 4; /* loads that a thread has in flight */

/* {0, 0} stands for none: if no rank is higher than 0, then index 0 is indeed the answer. */
struct alignas(16) Candidate {
    uint64_t rank;
    int64_t index;
};

constexpr int MAX_BLOCKS = GS_MINMAX_SCRATCH_BYTES / sizeof(Candidate) - 1;

struct Scratch {
    unsigned finished; /* blocks */
    Candidate winners[MAX_BLOCKS];
};
static_assert(sizeof(Scratch) <= GS_MINMAX_SCRATCH_BYTES);

struct Search {
    gs_minmax job;
    gs_ranking ranking;
    int64_t vectors;
    unsigned rounds; /* in each of which a thread loads LOADS vectors */
};

/* Ranks all the keys in a word at once. No sum or difference carries from one key to the next. */
template <typename Key, bool FLOATING> struct Ranker {
    using Word = std::conditional_t<sizeof(Key) == 8, uint64_t, uint32_t>;
    static constexpr int BITS = 8 * sizeof(Key), PER_WORD = sizeof(Word) / sizeof(Key);
    static constexpr int WORDS = VECTOR_BYTES / sizeof(Word), PER_VECTOR = WORDS * PER_WORD;
    static constexpr Word ONES = ~Word{0} / (Key)~Key{0}, SIGNS = ONES << (BITS - 1);

    struct alignas(VECTOR_BYTES) Vector {
        Word word[WORDS];
    };

    const Word flip, nan_gap; /* the gap lifts just the NaNs' magnitudes into the sign bit */

    __device__ explicit Ranker(gs_ranking ranking)
        : flip((Word)ranking.flip * ONES), nan_gap(~SIGNS - (Word)ranking.last_number * ONES)
    {
    }

    /* Fills each key with its top bit. */
    static __device__ Word spread(Word word)
    {
        if constexpr (PER_WORD == 1)
            word = (std::make_signed_t<Word>)word >> (BITS - 1);
        else
            asm("prmt.b32 %0, %0, 0, %1;" : "+r"(word) : "n"(PER_WORD == 2 ? 0xBB99 : 0xBA98));
        return word;
    }

    __device__ Word ranks(Word keys) const
    {
        if constexpr (FLOATING) {
            const Word sizes = keys & ~SIGNS, minus = spread(keys ^ flip);
            return ((SIGNS - sizes) & minus) | ((keys | SIGNS) & ~minus) | spread(sizes + nan_gap);
        } else {
            return keys ^ flip;
        }
    }

    /* Words compare as their top keys do, so each key takes a turn at the top. */
    static __device__ Word highest(const Vector &ranks)
    {
        Word top = 0;
#pragma unroll
        for (int i = 0; i < PER_VECTOR; i++)
            top = max(top, ranks.word[i / PER_WORD] << i % PER_WORD * BITS);
        return top >> (PER_WORD - 1) * BITS;
    }

    static __device__ int first_place(const Vector &ranks, Word rank)
    {
        int place = 0;
#pragma unroll
        for (int i = PER_VECTOR - 1; i >= 0; i--)
            if ((Key)(ranks.word[i / PER_WORD] >> i % PER_WORD * BITS) == rank)
                place = i;
        return place;
    }
};

__device__ Candidate better(Candidate a, Candidate b)
{
    return b.rank > a.rank || (b.rank == a.rank && b.index < a.index) ? b : a;
}

__device__ Candidate best_of_warp(Candidate own)
{
#pragma unroll
    for (int distance = WARP / 2; distance > 0; distance /= 2)
        own = better(own, {__shfl_xor_sync(~0U, own.rank, distance),
                           __shfl_xor_sync(~0U, own.index, distance)});
    return own;
}

/* Only the first warp gets the answer. Two calls need a barrier between them. */
__device__ Candidate best_of_block(Candidate own)
{
    __shared__ Candidate warps[MAX_THREADS / WARP];
    own = best_of_warp(own);
    if (threadIdx.x % WARP == 0)
        warps[threadIdx.x / WARP] = own;
    __syncthreads();
    if (threadIdx.x < WARP)
        own = best_of_warp(threadIdx.x < blockDim.x / WARP ? warps[threadIdx.x] : Candidate{});
    return own;
}

/* A load beyond the end takes the last vector again, which loses the tie with its true self. */
template <typename R> __device__ Candidate best_of_thread(const Search &search, const R &ranker)
{
    using Vector = typename R::Vector;
    const unsigned share = search.rounds * LOADS * blockDim.x;
    const int64_t first = (int64_t)blockIdx.x * share;
    const unsigned count = (unsigned)min(search.vectors - first, (int64_t)share);
    const uint4 *vectors = (const uint4 *)search.job.values + first;
    typename R::Word best = 0;
    Vector kept = {};
    unsigned kept_at = 0;
#pragma unroll 1
    for (unsigned at = threadIdx.x; at < count; at += LOADS * blockDim.x) {
        Vector held[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            const uint4 bits = __ldg(vectors + min(at + i * blockDim.x, count - 1));
            memcpy(&held[i], &bits, sizeof bits);
        }
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
#pragma unroll
            for (auto &word : held[i].word)
                word = ranker.ranks(word);
            const auto top = R::highest(held[i]);
            if (top > best) {
                best = top;
                kept = held[i];
                kept_at = at + i * blockDim.x;
            }
        }
    }
    return {best, (first + kept_at) * R::PER_VECTOR + R::first_place(kept, best)};
}

/* Returns true in the last block to call it, which then sees every block's winner. The count of
 * finished blocks wraps round to 0 for the next launch. */
__device__ bool hand_in(Scratch &scratch, Candidate winner)
{
    bool last = false;
    if (threadIdx.x == 0) {
        scratch.winners[blockIdx.x] = winner;
        __threadfence();
        last = atomicInc(&scratch.finished, gridDim.x - 1) == gridDim.x - 1;
        if (last)
            __threadfence();
    }
    return __syncthreads_or(last);
}

/* Without the 1 in its bounds, the compiler saves registers by putting off half of the loads. */
template <typename Key, bool FLOATING>
__global__ void __launch_bounds__(MAX_THREADS, 1)
    minmax_kernel(const __grid_constant__ Search search)
{
    using R = Ranker<Key, FLOATING>;
    const R ranker(search.ranking);
    Candidate best = best_of_thread(search, ranker);
    const int64_t leftover = search.vectors * R::PER_VECTOR + threadIdx.x;
    if (blockIdx.x == 0 && leftover < search.job.count)
        best =
            better(best, {(Key)ranker.ranks(((const Key *)search.job.values)[leftover]), leftover});
    best = best_of_block(best);
    if (gridDim.x > 1) {
        Scratch &scratch = *(Scratch *)search.job.scratch;
        if (!hand_in(scratch, best))
            return;
#pragma unroll 4
        for (unsigned block = threadIdx.x; block < gridDim.x; block += blockDim.x) {
            const ulonglong2 winner = __ldcg((const ulonglong2 *)&scratch.winners[block]);
            best = better(best, {winner.x, (int64_t)winner.y});
        }
        best = best_of_block(best);
    }
    if (threadIdx.x == 0)
        *search.job.index = best.index;
}

template <bool FLOATING> auto kernel_for(int size)
{
    return size == 1   ? minmax_kernel<uint8_t, FLOATING>
           : size == 2 ? minmax_kernel<uint16_t, FLOATING>
           : size == 4 ? minmax_kernel<uint32_t, FLOATING>
                       : minmax_kernel<uint64_t, FLOATING>;
}

/* The count is cached, since a short search takes only microseconds. */
cudaError_t count_multiprocessors(int *count)
{
    thread_local int known_device = -1, known_count;
    int device;
    cudaError_t error = cudaGetDevice(&device);
    if (!error && device != known_device) {
        error = cudaDeviceGetAttribute(&known_count, cudaDevAttrMultiProcessorCount, device);
        known_device = error ? -1 : device;
    }
    *count = known_count;
    return error;
}

} // namespace

cudaError_t gs_gpu_minmax(const gs_minmax *job, cudaStream_t stream)
{
    if (job->tile < 0 || job->tile >= gs_minmax_tile_count || job->count < 1)
        return cudaErrorInvalidValue;
    int multiprocessors;
    if (cudaError_t error = count_multiprocessors(&multiprocessors))
        return error;
    const gs_minmax_tile tile = gs_minmax_tiles[job->tile];
    const int size = gs_key_sizes[job->key];
    const int64_t vectors = job->count / (VECTOR_BYTES / size);
    const int64_t block_rounds = std::max<int64_t>(ceil_div(vectors, LOADS * tile.threads), 1);
    const int64_t rounds =
        ceil_div(block_rounds, std::min(tile.blocks * multiprocessors, MAX_BLOCKS));
    /* A block counts its vectors in 32 bits, which is enough for 32 GiB. */
    if (rounds * LOADS * tile.threads > INT32_MAX)
        return cudaErrorNotSupported;
    const Search search = {*job, gs_ranking_of(job->key, job->largest), vectors, (unsigned)rounds};
    auto kernel = search.ranking.last_number ? kernel_for<true>(size) : kernel_for<false>(size);
    kernel<<<(unsigned)ceil_div(block_rounds, rounds), tile.threads, 0, stream>>>(search);
    return cudaGetLastError();
}
