#!/bin/sh
# Makes the bundled English models in models/, from the three base models there.
# Run it in the root of a clone, with ARCSPAN_DATA set. docs/development/english-models.md explains it.
set -eu
recipes=recipes/pretrained
train() { arcspan train --config "$recipes/$1.toml" -o "models/$1"; }
add_entities() {
    arcspan parse "$1" -o "$2" -m models/en-entity-teacher \
        --keep lemma,upos,xpos,feats,head,deprel,constituency
}
every() { gzip -dc "$ARCSPAN_DATA/raw/$2.txt.gz" | awk "NR % $1 == 0"; }

python $recipes/entity_data.py -o data
python $recipes/masc_trees.py -o data/masc-full.trees

train en-entity-teacher
arcspan convert "$ARCSPAN_DATA/gum/train-open.conllu.gz" \
    --trees "$ARCSPAN_DATA/gum/train-open.trees.gz" -o data/gum-trees.conllu
add_entities data/gum-trees.conllu data/gum-train.conllu
{ every 1 wikinews; every 60 wikipedia; every 3 onestopenglish; } | sed G > data/news.txt
arcspan parse data/news.txt -m models/en-accurate-base -o data/news-trees.conllu
add_entities data/news-trees.conllu data/news.conllu

parsed="data/ewt-train.conllu data/gum-train.conllu data/news.conllu"
python $recipes/variations.py $parsed --words 150000 -o data/variations-small.conllu
python $recipes/variations.py $parsed --words 500000 --seed 1 -o data/variations.conllu

train en-accurate
train en-fast-interim
train en-fast
train en-greedy
