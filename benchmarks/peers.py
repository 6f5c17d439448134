"""The usual tools, set up as their own documentation advises. It does not import shortcut_lens.

As a script it is a user's own command:
`peers.py explain MODEL TEXT`, `peers.py train MODEL CSV OUT`.
"""

import csv
import json
import sys
import tempfile

import torch
import transformers

TOKENS_A_BATCH = 1024
NO_DROPOUT = [
    "dropout",
    "attention_dropout",
    "seq_classif_dropout",
    "resid_pdrop",
    "embd_pdrop",
    "attn_pdrop",
]
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def load(source):
    """With fused attention and GELU, no cache, and our dropout, which is none."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(source)
    config.update(dict.fromkeys(NO_DROPOUT, 0.0) | {"use_cache": False})
    if config.model_type == "gpt2":
        config.activation_function = "gelu_pytorch_tanh"
    model = transformers.AutoModelForSequenceClassification.from_pretrained(source, config=config)
    return model.to(DEVICE).eval(), transformers.AutoTokenizer.from_pretrained(source)


def score(pipeline, texts):
    """Sorted by length, in batches that fill the processor."""
    lengths = [len(ids) for ids in pipeline.tokenizer(texts)["input_ids"]]
    order = sorted(range(len(texts)), key=lengths.__getitem__)
    size = max(TOKENS_A_BATCH * len(texts) // sum(lengths), 1)
    answers = pipeline(
        [texts[i] for i in order], batch_size=size, top_k=None, function_to_apply="none"
    )
    labels = pipeline.model.config.id2label.values()
    rows = [
        [{one["label"]: one["score"] for one in row}[label] for label in labels] for row in answers
    ]
    return torch.tensor(rows)[torch.tensor(order).argsort()]


def train(model, tokenizer, texts, labels, batch_size, learning_rate):
    """One epoch of `Trainer`, with batches grouped by length. The mean loss."""
    rows = [
        {**tokenizer(text, truncation=True), "label": y}
        for text, y in zip(texts, labels, strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            num_train_epochs=1,
            per_device_train_batch_size=batch_size,
            learning_rate=learning_rate,
            weight_decay=0.01,
            optim="adamw_torch_fused",
            train_sampling_strategy="group_by_length",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
            dataloader_pin_memory=DEVICE == "cuda",
        )
        trainer = transformers.Trainer(
            model, arguments, train_dataset=rows, processing_class=tokenizer
        )
        trainer.remove_callback(transformers.PrinterCallback)
        return trainer.train().training_loss


@torch.no_grad()
def differences(model, sequences):
    """Class 1's logit minus class 0's, for sequences of one length."""
    tokens = torch.tensor(sequences, device=DEVICE)
    parts = tokens.split(max(TOKENS_A_BATCH // tokens.shape[1], 1))
    return torch.cat(
        [_difference(model, model.get_input_embeddings()(part)) for part in parts]
    ).cpu()


def _difference(model, embeddings):
    logits = model(inputs_embeds=embeddings).logits
    return logits[:, 1] - logits[:, 0]


def lime(model, tokens, own, blank, samples, seed):
    from lime.lime_text import LimeTextExplainer

    def explained(perturbed):
        rows = [
            [*tokens[: own.start], *map(int, one.split()), *tokens[own.stop :]] for one in perturbed
        ]
        return differences(model, rows)[:, None].numpy()

    explainer = LimeTextExplainer(
        bow=False, mask_string=str(blank), feature_selection="none", random_state=seed
    )
    fitted = explainer.explain_instance(
        " ".join(map(str, tokens[own])), explained, [0], num_samples=samples
    )
    return torch.tensor([weight for _, weight in sorted(fitted.as_map()[0])])


def integrated_gradients(model, tokens, own, blank, steps):
    from captum.attr import IntegratedGradients

    embed, ids = (
        model.requires_grad_(False).get_input_embeddings(),
        torch.tensor([tokens], device=DEVICE),
    )
    blanked = ids.clone()
    blanked[0, own] = blank
    points = min(max(TOKENS_A_BATCH // len(tokens), 1), steps)
    method = IntegratedGradients(lambda embeddings: _difference(model, embeddings))
    return method.attribute(embed(ids), embed(blanked), n_steps=steps, internal_batch_size=points)[
        0, own
    ].sum(-1)


def gradient_x_input(model, sequences):
    from captum.attr import InputXGradient

    tokens = torch.tensor(sequences, device=DEVICE)
    embeddings = model.requires_grad_(False).get_input_embeddings()(tokens).requires_grad_()
    method = InputXGradient(lambda embeddings: _difference(model, embeddings))
    parts = embeddings.split(max(TOKENS_A_BATCH // tokens.shape[1], 1))
    return torch.cat([method.attribute(part).sum(-1).detach() for part in parts])


if __name__ == "__main__":
    command, source, *rest = sys.argv[1:]
    model, tokenizer = load(source)
    if command == "explain":
        print(json.dumps(gradient_x_input(model, tokenizer(rest)["input_ids"])[0, 1:-1].tolist()))
    else:
        from pathlib import Path

        rows = list(csv.DictReader(Path(rest[0]).read_text().splitlines(keepends=True)))
        texts, labels = [row["text"] for row in rows], [int(row["label"]) for row in rows]
        cut = len(rows) // 10
        train(model, tokenizer, texts[cut:], labels[cut:], 16, 5e-5)
        score(transformers.pipeline("text-classification", model, tokenizer=tokenizer), texts[:cut])
        model.save_pretrained(rest[1])
