/* The foraging colony of docs/reference/model.md in plain C: the baseline for the kernels.
 *
 * It is written the obvious way, with the savings that any C programmer would make: weights are
 * kept per arc and recomputed only where pheromone changed, visits are stamped instead of cleared,
 * and the random numbers are SplitMix64. Build with -O3 -march=native. */
#include <math.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct {
    int nodes, arcs, nest, ants, backtrack;
    const int *first_arc, *head;
    const float *length;
    const uint8_t *is_food;
} World;

typedef struct { float alpha, beta, greed, explore, deposit; } Genes;

static inline float uniform(uint64_t *state) {
    uint64_t x = *state += 0x9E3779B97F4A7C15u;
    x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9u;
    x = (x ^ (x >> 27)) * 0x94D049BB133111EBu;
    return (float)(int)((x ^ (x >> 31)) >> 40) * 0x1p-24f;
}

static inline int pick(const Genes *genes, const int *open, int count, const float *weight, uint64_t *rng) {
    if (uniform(rng) < genes->explore) return open[(int)(uniform(rng) * count)];
    if (uniform(rng) < genes->greed) {
        int best = open[0];
        for (int i = 1; i < count; i++)
            if (weight[open[i]] > weight[best]) best = open[i];
        return best;
    }
    float total = 0;
    for (int i = 0; i < count; i++) total += weight[open[i]];
    float target = uniform(rng) * total;
    for (int i = 0; i < count - 1; i++)
        if ((target -= weight[open[i]]) < 0) return open[i];
    return open[count - 1];
}

/* Scores each colony under the `steps` objective, and returns the ant steps of them all. */
int64_t simulate(const World *w, const Genes *population, int colonies, uint64_t rng, float *fitness) {
    float *pheromone = malloc(w->arcs * sizeof(float)), *appeal = malloc(w->arcs * sizeof(float));
    float *weight = malloc(w->arcs * sizeof(float));
    int *path = malloc(w->nodes * sizeof(int)), *open = malloc(w->nodes * sizeof(int));
    uint32_t *visited = calloc(w->nodes, sizeof(uint32_t)), stamp = 0;
    int64_t all_steps = 0;

    for (int colony = 0; colony < colonies; colony++) {
        const Genes genes = population[colony];
        for (int arc = 0; arc < w->arcs; arc++) {
            pheromone[arc] = 0;
            weight[arc] = appeal[arc] = powf(w->length[arc], -genes.beta);
        }
        int64_t steps = 0, deliveries = 0;
        for (int ant = 0; ant < w->ants; ant++) {
            int node = w->nest, depth = 0;
            stamp++;
            while (!w->is_food[node]) {
                visited[node] = stamp;
                int count = 0;
                for (int arc = w->first_arc[node]; arc < w->first_arc[node + 1]; arc++)
                    if (visited[w->head[arc]] != stamp) open[count++] = arc;
                if (count > 0) path[depth++] = pick(&genes, open, count, weight, &rng);
                else if (w->backtrack && depth > 0) depth--;
                else break;
                node = depth > 0 ? w->head[path[depth - 1]] : w->nest;
                steps++;
            }
            if (!w->is_food[node]) continue;
            deliveries++;
            float path_length = 0;
            for (int i = 0; i < depth; i++) path_length += w->length[path[i]];
            const float share = genes.deposit / path_length;
            for (int i = 0; i < depth; i++) {
                const int arc = path[i];
                const float level = pheromone[arc] + share * w->length[arc];
                pheromone[arc] = level < 10000 ? level : 10000;
                weight[arc] = powf(1 + 20 * pheromone[arc], genes.alpha) * appeal[arc];
            }
        }
        fitness[colony] = deliveries ? (float)steps / (float)(steps + w->nodes * deliveries) : 1;
        all_steps += steps;
    }
    free(pheromone), free(appeal), free(weight), free(path), free(open), free(visited);
    return all_steps;
}
