"""One real model, and tiny ones with random weights that load at once."""

import string

import torch
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerFast

REAL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = "{% for each in messages %}{{ each.role }}:{{ each.content }}<end>{% endfor %}you:"
_SIZES = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "max_position_embeddings": 2048,
    # Large enough that every token before has a say in the next.
    "initializer_range": 0.2,
    "tie_word_embeddings": False,
    "bos_token_id": None,
    "eos_token_id": 0,
    "pad_token_id": 0,
}


def tiny(folder, architecture="llama", *, seed=0, template=TEMPLATE, letters=None, **config):
    """A token is one character, and `Ġ` a space. The model never ends a reply by itself."""
    tokens = ["<end>", *(letters or f"{string.ascii_letters}{string.digits}:<>Ġ")]
    core = Tokenizer(models.BPE({token: at for at, token in enumerate(tokens)}, []))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, eos_token="<end>")
    tokenizer.chat_template = template
    tokenizer.save_pretrained(folder)
    torch.manual_seed(seed)
    sizes = _SIZES | {"vocab_size": len(tokens)} | config
    model = AutoModelForCausalLM.from_config(AutoConfig.for_model(architecture, **sizes))
    model.lm_head.weight.data[0] = 0
    model.save_pretrained(folder)
    return folder


class Reference:
    """A model as transformers runs it, alone."""

    def __init__(self, name):
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        self.model.requires_grad_(False)

    def prompt(self, messages):
        return self.tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]

    def greedy(self, messages, max_tokens):
        prompt = torch.tensor([self.prompt(messages)])
        tokens = self.model.generate(prompt, do_sample=False, max_new_tokens=max_tokens)
        return self.tokenizer.decode(tokens[0, prompt.shape[1] :], skip_special_tokens=True)


def asking(text):
    return [{"role": "user", "content": text}]


def text_of(response):
    return response["choices"][0]["message"]["content"]


def streamed_text(chunks):
    return "".join(chunk["choices"][0]["delta"].get("content") or "" for chunk in chunks)


def greedy(model, messages, max_tokens=12, **parameters):
    return text_of(model(messages, temperature=0, max_tokens=max_tokens, **parameters))
