CREATE TABLE public.lreap_changes (
    number bigint NOT NULL,
    kind text NOT NULL,
    user_id text,
    item_id text,
    rating double precision,
    event text,
    "time" double precision,
    cells text,
    digest bytea,
    event_id text,
    session text,
    count bigint,
    value double precision,
    arrival double precision,
    edition text,
    user_key bigint,
    item_key bigint,
    variant text,
    share double precision,
    model text,
    model_time double precision,
    list_id bigint,
    list_time double precision,
    place integer,
    fallback integer,
    unit_key bigint
);
CREATE TABLE public.lreap_store (
    version integer NOT NULL,
    identity text NOT NULL,
    last_number bigint NOT NULL
);
INSERT INTO public.lreap_changes VALUES (1798589529618958, 'event', 'ann', 'é0', 5, NULL, 1717236000.5, NULL, '\xf1f0d162b258df16c301db8cdd281a2b', NULL, NULL, NULL, NULL, 1790000000, NULL, 243855228286546409, 380141274709867377, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798589529653621, 'event', 'ann', 'é1', NULL, 'cart', 1717236001, NULL, '\xb18c9a2aebc1ef211de62291acdd4e45', 'e2', 's1', 3, 7.5, 1800000000, NULL, 243855228286546409, 9170158956819150010, 'challenger', 0.25, '0123456789ab', 1700000000, 77, 1800000000, 2, 0, -5);
INSERT INTO public.lreap_changes VALUES (1798589529672816, 'event', 'bob', 'é0', 1, 'view', 1717236002, NULL, '\x737a4eab78836993898c40bcb350d5f6', NULL, NULL, NULL, NULL, 1790000002, NULL, -2995251511274571154, 380141274709867377, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798589529684663, 'remove', NULL, NULL, NULL, NULL, 1790000003, NULL, NULL, NULL, NULL, NULL, NULL, 1790000003, NULL, 7662469825192101891, 9170158956819150010, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798589529704261, 'forget', NULL, NULL, NULL, NULL, 1790000004, NULL, NULL, NULL, NULL, NULL, NULL, 1790000004, NULL, -4786512170364644288, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798589529738996, 'item', NULL, 'é2', NULL, NULL, NULL, '{"hidden": true}', NULL, NULL, NULL, NULL, NULL, 1790000005, '0123456789abcdef', NULL, -2913124160158556486, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798589529742542, 'item', NULL, 'new', NULL, NULL, NULL, '{"title": "Sequel", "tags": ["a", "b"], "price": 2.5}', NULL, NULL, NULL, NULL, NULL, 1790000006, '0123456789abcdef', NULL, -2397472131338985542, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798589529756382, 'erased', NULL, NULL, NULL, NULL, NULL, NULL, '\x8a4d5fcfab051dbf6b6e584b4dee4ac2', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798589529771925, 'retract', NULL, NULL, NULL, NULL, 5, NULL, '\x8a4d5fcfab051dbf6b6e584b4dee4ac2', NULL, NULL, NULL, NULL, 1790000009, NULL, -3044615383958092388, 9170158956819150010, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_changes VALUES (1798589529803865, 'merge', 'dan', NULL, NULL, NULL, 1790000010, NULL, NULL, NULL, NULL, NULL, NULL, 1790000010, NULL, 8137721146762031270, 8138405709995285081, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
INSERT INTO public.lreap_store VALUES (2, '732cf18ec4a95c93a319501cd495fd3f', 1798589529803865);
ALTER TABLE ONLY public.lreap_changes
    ADD CONSTRAINT lreap_changes_pkey PRIMARY KEY (number);
ALTER TABLE ONLY public.lreap_store
    ADD CONSTRAINT lreap_store_pkey PRIMARY KEY (identity);
CREATE INDEX ix_lreap_changes_digest ON public.lreap_changes USING btree (digest);
CREATE INDEX ix_lreap_changes_others ON public.lreap_changes USING btree (number) WHERE (kind <> 'event'::text);
CREATE INDEX ix_lreap_changes_user_key ON public.lreap_changes USING btree (user_key, kind, number);
